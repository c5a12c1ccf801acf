#include "slot_map.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <system_error>

#include <fmt/format.h>

#include "error.hpp"

namespace leat::detail::redis {
namespace {

/// For CRC-16/XMODEM: the remainder of each byte.
constexpr auto crc_table = [] {
  constexpr unsigned polynomial = 0x1021;
  std::array<std::uint16_t, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    unsigned crc = byte << 8U;
    for (int bit = 0; bit < 8; ++bit) crc = (crc << 1U) ^ ((crc & 0x8000U) != 0 ? polynomial : 0);
    table[byte] = static_cast<std::uint16_t>(crc);
  }
  return table;
}();

std::optional<std::uint16_t> to_uint16(std::string_view digits) noexcept {
  std::uint16_t number = 0;
  const char* const end = digits.data() + digits.size();
  const auto [rest, error] = std::from_chars(digits.data(), end, number);
  if (error != std::errc() || rest != end) return std::nullopt;
  return number;
}

/// A server leaves the host out to mean the one by which it was reached. It puts no brackets around
/// an IPv6 address.
std::string address_from(std::string_view host, std::int64_t port, std::string_view sender) {
  if (host.empty()) host = sender.substr(0, sender.rfind(':'));
  const bool needs_brackets = host.find(':') != std::string_view::npos && !host.starts_with('[');
  return needs_brackets ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

}  // namespace

std::size_t slot_of(std::string_view key) noexcept {
  const std::size_t open = key.find('{');
  const std::size_t close = key.find('}', open);
  if (close != std::string_view::npos && close > open + 1) {
    key = key.substr(open + 1, close - open - 1);
  }
  unsigned crc = 0;
  for (const char c : key) {
    crc = ((crc & 0xFFU) << 8U) ^ crc_table[(crc >> 8U) ^ static_cast<unsigned char>(c)];
  }
  return crc % slot_count;
}

std::optional<Redirection> Redirection::parse(std::string_view error_reply,
                                              std::string_view sender) {
  // As in "MOVED 3999 127.0.0.1:6381".
  const std::string_view kind = prefix_of(error_reply);
  if ((kind != "MOVED" && kind != "ASK") || kind == error_reply) return std::nullopt;
  const std::string_view rest = error_reply.substr(kind.size() + 1);
  const std::size_t space = rest.find(' ');
  const std::size_t colon = rest.rfind(':');
  if (colon == std::string_view::npos || space > colon) return std::nullopt;
  const auto slot = to_uint16(rest.substr(0, space));
  const auto port = to_uint16(rest.substr(colon + 1));
  if (!slot || *slot >= slot_count || !port) return std::nullopt;
  const std::string_view host = rest.substr(space + 1, colon - space - 1);
  return Redirection{*slot, address_from(host, *port, sender), kind == "ASK"};
}

std::optional<SlotMap> SlotMap::parse(const Reply& ranges, std::string_view sender) try {
  SlotMap map;
  // Each has a first and a last slot, the primary, and then the replicas.
  for (const Reply& range : ranges.items()) {
    const auto first = static_cast<std::size_t>(range[0].integer());
    const auto last = static_cast<std::size_t>(range[1].integer());
    if (first > last || last >= slot_count) return std::nullopt;
    for (std::size_t index = 2; index < range.items().size(); ++index) {
      const Reply& server = range[index];
      const std::string host = server[0].is_nil() ? "" : server[0].text();
      // One that has no name, in a cluster that goes by names.
      if (host == "?") continue;
      const std::string address = address_from(host, server[1].integer(), sender);
      map.add(address);
      if (index == 2) map.assign(first, last, address);
    }
  }
  if (map.addresses_.empty()) return std::nullopt;
  return map;
} catch (const std::system_error&) {
  return std::nullopt;
}

const std::string* SlotMap::owner_of(std::size_t slot) const noexcept {
  if (owners_.empty() || owners_[slot] == nobody) return nullptr;
  return &addresses_[owners_[slot]];
}

void SlotMap::assign(std::size_t first_slot, std::size_t last_slot, std::string_view address) {
  owners_.resize(slot_count, nobody);
  std::fill_n(&owners_[first_slot], last_slot - first_slot + 1, add(address));
}

std::uint16_t SlotMap::add(std::string_view address) {
  const auto index = std::ranges::find(addresses_, address) - addresses_.begin();
  if (index == nobody) fail(Errc::too_large, "a Redis cluster has more than 65,535 servers");
  if (index == std::ssize(addresses_)) addresses_.emplace_back(address);
  return static_cast<std::uint16_t>(index);
}

}  // namespace leat::detail::redis
