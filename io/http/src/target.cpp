#include "target.hpp"

#include <fmt/format.h>

#include "text.hpp"

namespace leat::http::detail {
namespace {

struct Decoded {
  std::string text;
  /// False if a "%" was not followed by two hexadecimal digits. It is then kept as it is.
  bool valid = true;
};

Decoded decode(std::string_view text) {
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

std::string decode_form(std::string_view text) {
  std::string spaced(text);
  std::replace(spaced.begin(), spaced.end(), '+', ' ');
  return decode(spaced).text;
}

bool may_need_rewriting(std::string_view path) noexcept {
  char previous = 0;
  for (const char c : path) {
    if (c == '%' || (previous == '/' && (c == '/' || c == '.'))) return true;
    previous = c;
  }
  return false;
}

/// The path of "http://host/path", which is how a proxy may put it.
std::optional<std::string_view> path_of_url(std::string_view url) noexcept {
  const std::string_view scheme = take_until(url, ':');
  if (!equal_ignoring_case(scheme, "http") && !equal_ignoring_case(scheme, "https")) return {};
  if (!url.starts_with("//")) return {};
  const std::size_t slash = url.find('/', 2);
  return slash == std::string_view::npos ? "/" : url.substr(slash);
}

}  // namespace

std::string_view Target::parse(std::string_view text) {
  text_ = query_ = text;
  path_ = take_until(query_, '?');
  if (text == "*") return {};
  if (!path_.starts_with('/')) {
    const auto path = path_of_url(path_);
    if (!path) return "the target is neither a path nor an http URL";
    path_ = *path;
  }
  if (!may_need_rewriting(path_)) return {};

  const Decoded decoded = decode(path_);
  if (!decoded.valid) return "a % in the path is not followed by two hexadecimal digits";
  if (is_one_of('\0', decoded.text)) return "the path holds a NUL";
  auto normal = normalize(decoded.text);
  if (!normal) return "the path climbs above the root";
  rewritten_path_ = std::move(*normal);
  return {};
}

std::optional<std::string> normalize(std::string_view path) {
  std::string normal;
  bool names_folder = true;
  for (std::string_view rest = path; !rest.empty();) {
    const std::string_view segment = take_until(rest, '/');
    names_folder = segment.empty() || segment == "." || segment == "..";
    if (segment == "..") {
      if (normal.empty()) return std::nullopt;
      normal.erase(normal.rfind('/'));
    } else if (!names_folder) {
      normal.append("/").append(segment);
    }
  }
  if (names_folder || path.ends_with('/')) normal += '/';
  return normal;
}

std::optional<std::string> find_in_query(std::string_view query, std::string_view name) {
  while (!query.empty()) {
    std::string_view pair = take_until(query, '&');
    if (decode_form(take_until(pair, '=')) == name) return decode_form(pair);
  }
  return std::nullopt;
}

std::string encode_path(std::string_view path) {
  std::string encoded;
  for (const char c : path) {
    if (is_alphanumeric(c) || is_one_of(c, "/-._~")) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

}  // namespace leat::http::detail
