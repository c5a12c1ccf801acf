#include "text.hpp"

#include <array>

#include <fmt/format.h>

namespace leat::http::detail {
namespace {

bool is_hop_by_hop(std::string_view name) noexcept {
  static constexpr std::array<std::string_view, 9> names{
      "Connection", "Content-Length",      "Keep-Alive",        "Proxy-Authenticate", "TE",
      "Upgrade",    "Proxy-Authorization", "Transfer-Encoding", "Proxy-Connection"};
  return std::any_of(names.begin(), names.end(),
                     [&](std::string_view each) { return equal_ignoring_case(name, each); });
}

}  // namespace

Headers end_to_end(const Headers& headers) {
  const std::string_view listed = headers.get("Connection").value_or("");
  ValidLines kept;
  for (const Header header : headers) {
    if (!is_hop_by_hop(header.name) && !has_item(listed, header.name))
      append_field(kept.text, header);
  }
  return Headers(std::move(kept));
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::transform(lower.begin(), lower.end(), lower.begin(), to_lower);
  return lower;
}

Decoded percent_decode(std::string_view text) {
  Decoded decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    char c = text[i];
    if (c == '%') {
      const auto code = i + 2 < text.size() ? to_number(text.substr(i + 1, 2), 16) : std::nullopt;
      if (code) {
        c = static_cast<char>(*code);
        i += 2;
      } else {
        decoded.valid = false;
      }
    }
    decoded.text += c;
  }
  return decoded;
}

std::string percent_encode(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    if (is_alphanumeric(c) || is_one_of(c, "-._~") || is_one_of(c, kept)) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t start = 0; start < bytes.size(); start += 3) {
    const std::string_view group = bytes.substr(start, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < group.size(); ++i) {
      bits |= std::uint32_t{static_cast<unsigned char>(group[i])} << (16 - 8 * i);
    }
    for (std::size_t i = 0; i < 4; ++i) {
      text += i <= group.size() ? digits[(bits >> (18 - 6 * i)) & 63] : '=';
    }
  }
  return text;
}

}  // namespace leat::http::detail
