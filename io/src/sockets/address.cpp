#include <arpa/inet.h>
#include <net/if.h>

#include <array>
#include <charconv>
#include <cstring>

#include <fmt/format.h>

#include <leat/io/address.hpp>
#include <leat/runtime/detail/text.hpp>

#include "sockets.hpp"
#include "text.hpp"

namespace leat {
namespace detail {
namespace {

Error bad_address(std::string_view text, std::string_view why) {
  return {system_code(EINVAL), fmt::format("bad address {:?} ({})", text, why)};
}

template <class Number>
std::optional<Number> parse_number(std::string_view text) noexcept {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

sockaddr_in as_v4(const sockaddr_in6& storage) noexcept {
  sockaddr_in v4{};
  std::memcpy(&v4, &storage, sizeof(v4));
  return v4;
}

}  // namespace

Result<HostAndPort> split_host_and_port(std::string_view text) {
  const std::string_view whole = trimmed(text);
  const std::size_t colon = whole.rfind(':');
  if (colon == std::string_view::npos || whole.ends_with(']')) {
    return bad_address(text, "it has no port: write host:port");
  }
  if (whole.find('/') != std::string_view::npos) {
    return bad_address(text, "write host:port, with no scheme or path");
  }
  std::string_view host = whole.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find_first_of(":[]") != std::string_view::npos) {
    return bad_address(text, "an IPv6 host goes in brackets, as in [::1]:80");
  }
  if (host.empty()) return bad_address(text, "it has no host: 0.0.0.0 means every interface");
  if (host.find('\0') != std::string_view::npos) return bad_address(text, "it holds a NUL");
  const auto port = parse_number<std::uint16_t>(whole.substr(colon + 1));
  if (!port) return bad_address(text, "the port must be a number from 0 to 65535");
  return HostAndPort{std::string(host), *port};
}

std::optional<Address> numeric_address(const std::string& host, std::uint16_t port) {
  sockaddr_in6 v6{};
  sockaddr_in v4{};
  if (inet_pton(AF_INET, host.c_str(), &v4.sin_addr) == 1) {
    v4.sin_family = AF_INET;
    v4.sin_port = htons(port);
    std::memcpy(&v6, &v4, sizeof(v4));
    return Address(reinterpret_cast<const sockaddr&>(v6));
  }
  const std::size_t percent = host.find('%');
  if (inet_pton(AF_INET6, host.substr(0, percent).c_str(), &v6.sin6_addr) != 1) return std::nullopt;
  if (percent != std::string::npos) {
    const char* zone = host.c_str() + percent + 1;
    const auto index = parse_number<std::uint32_t>(zone);
    v6.sin6_scope_id = index ? *index : if_nametoindex(zone);
    if (v6.sin6_scope_id == 0) return std::nullopt;
  }
  v6.sin6_family = AF_INET6;
  v6.sin6_port = htons(port);
  return Address(reinterpret_cast<const sockaddr&>(v6));
}

}  // namespace detail

Address::Address() noexcept {
  storage_.sin6_family = AF_INET;
}

Address::Address(std::string_view text) {
  const detail::HostAndPort parts = *detail::split_host_and_port(text);
  *this = Address(parts.host, parts.port);
}

Address::Address(std::string_view host, std::uint16_t port) {
  std::string name(detail::trimmed(host));
  if (detail::equal_ignoring_case(name, "localhost")) name = "127.0.0.1";
  const std::optional<Address> address = detail::numeric_address(name, port);
  if (!address || name.find('\0') != std::string::npos) {
    detail::bad_address(fmt::format("{}:{}", host, port),
                        "the host is not an IP address: leat::resolve looks names up")
        .raise();
  }
  *this = *address;
}

Address::Address(const sockaddr& native) noexcept : Address() {
  sa_family_t family = 0;
  std::memcpy(&family, &native, sizeof(family));
  if (family == AF_INET) std::memcpy(&storage_, &native, offsetof(sockaddr_in, sin_zero));
  if (family == AF_INET6) std::memcpy(&storage_, &native, sizeof(sockaddr_in6));
}

std::string Address::host() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (!is_v6()) {
    const in_addr host = detail::as_v4(storage_).sin_addr;
    return inet_ntop(AF_INET, &host, text.data(), text.size());
  }
  inet_ntop(AF_INET6, &storage_.sin6_addr, text.data(), text.size());
  if (storage_.sin6_scope_id == 0) return text.data();
  return fmt::format("{}%{}", text.data(), storage_.sin6_scope_id);
}

// Both families keep the port in the same place.
std::uint16_t Address::port() const noexcept {
  return ntohs(storage_.sin6_port);
}

std::string Address::to_string() const {
  return is_v6() ? fmt::format("[{}]:{}", host(), port()) : fmt::format("{}:{}", host(), port());
}

bool Address::operator==(const Address& other) const noexcept {
  return std::memcmp(&storage_, &other.storage_, sizeof(storage_)) == 0;
}

}  // namespace leat
