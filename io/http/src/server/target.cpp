#include "target.hpp"

#include "pattern.hpp"
#include "text.hpp"

namespace leat::http::detail {
namespace {

constexpr std::string_view escaped_percent = "%25";
constexpr CharacterSet port_digits([](char c) { return c >= '0' && c <= '9'; });

bool begins_with_escape(std::string_view path) noexcept {
  return path.starts_with(escaped_slash) || path.starts_with(escaped_percent);
}

/// Spells a decoded segment as `Target::path` does.
void append_segment(std::string& path, std::string_view segment) {
  for (; !segment.empty(); segment.remove_prefix(1)) {
    if (segment.front() == '/') {
      path += escaped_slash;
    } else {
      path += begins_with_escape(segment) ? escaped_percent : segment.substr(0, 1);
    }
  }
}

/// Removes and gives the first character that `path` stands for.
char take_character(std::string_view& path) noexcept {
  const char c = path.starts_with(escaped_slash) ? '/' : path.front();
  path.remove_prefix(begins_with_escape(path) ? escaped_slash.size() : 1);
  return c;
}

std::size_t count_characters(std::string_view path) noexcept {
  std::size_t count = 0;
  for (; !path.empty(); ++count) take_character(path);
  return count;
}

std::string decode_form(std::string_view text) {
  std::string spaced(text);
  std::replace(spaced.begin(), spaced.end(), '+', ' ');
  return percent_decode(spaced).text;
}

bool may_need_rewriting(std::string_view path) noexcept {
  char previous = 0;
  for (const char c : path) {
    if (c == '%' || (previous == '/' && (c == '/' || c == '.'))) return true;
    previous = c;
  }
  return false;
}

/// Removes the "reg-name" of RFC 3986, which may be empty, from the front of `text`.
[[gnu::always_inline]] inline void skip_host_name(std::string_view& text) noexcept {
  static constexpr CharacterSet plain(
      [](char c) { return is_alphanumeric(c) || is_one_of(c, ".-_~!$&'()*+,;="); });
  while (true) {
    text.remove_prefix(plain.count_leading(text));
    if (!text.starts_with('%') || text.size() < 3 || !to_number(text.substr(1, 2), 16)) return;
    text.remove_prefix(3);
  }
}

/// Removes an address in brackets from the front of `text`. False if it is malformed.
bool skip_bracketed_address(std::string_view& text) noexcept {
  if (text.starts_with("[]")) return false;
  do {
    text.remove_prefix(1);
    skip_host_name(text);
  } while (text.starts_with(':'));
  if (!text.starts_with(']')) return false;
  text.remove_prefix(1);
  return true;
}

}  // namespace

std::string_view Target::parse(std::string_view text) {
  text_ = query_ = text;
  path_ = take_until(query_, '?');
  if (text == "*") return {};
  std::string_view fault = path_.starts_with('/') ? std::string_view() : take_authority();
  // A proxy in front would take the path to end there, and so might guard another one.
  if (is_one_of('#', text)) fault = "the target holds a #, which must be written %23";
  if (fault.empty() && may_need_rewriting(path_)) fault = rewrite_path();
  // Middleware sees refused requests too, and must be able to trust any path that it is given.
  if (!fault.empty()) path_ = {};
  return fault;
}

std::string_view Target::take_authority() noexcept {
  const std::string_view scheme = take_until(path_, ':');
  const bool is_http = equal_ignoring_case(scheme, "http") || equal_ignoring_case(scheme, "https");
  if (!is_http || !path_.starts_with("//")) return "the target is neither a path nor an http URL";
  const std::size_t slash = std::min(path_.find('/', 2), path_.size());
  const std::string_view authority = path_.substr(2, slash - 2);
  if (authority.empty() || authority.starts_with(':') || !is_host(authority)) {
    return "the target's host is missing or malformed";
  }
  authority_ = authority;
  path_ = slash == path_.size() ? "/" : path_.substr(slash);
  return {};
}

std::string_view Target::rewrite_path() {
  // It is split before it is decoded, so that an escaped slash separates nothing.
  std::string spelt;
  for (std::string_view rest = path_; !rest.empty();) {
    const Decoded segment = percent_decode(take_segment(rest));
    if (!segment.valid) return "a % in the path is not followed by two hexadecimal digits";
    if (is_one_of('\0', segment.text)) return "the path holds a NUL";
    append_segment(spelt += '/', segment.text);
  }
  auto normal = normalize(spelt);
  if (!normal) return "the path climbs above the root";
  rewritten_ = std::make_unique<Rewritten>(Rewritten{std::move(*normal), {}});
  path_ = rewritten_->path;
  for (std::string_view rest = path_; !rest.empty();) rewritten_->unescaped += take_character(rest);
  return {};
}

std::string_view Target::unescaped(std::string_view part) const noexcept {
  if (!rewritten_) return part;
  const std::string_view before(path_.data(), part.data());
  return std::string_view(rewritten_->unescaped)
      .substr(count_characters(before), count_characters(part));
}

std::size_t size_of_plain_path(std::string_view text) noexcept {
  static constexpr CharacterSet plain(
      [](char c) { return !is_control(c) && !is_one_of(c, " /%?#"); });
  std::string_view rest = text;
  while (rest.starts_with('/')) {
    if (rest.size() > 1 && (rest[1] == '/' || rest[1] == '.')) break;
    rest.remove_prefix(1);
    rest.remove_prefix(plain.count_leading(rest));
  }
  return text.size() - rest.size();
}

bool is_host(std::string_view text) noexcept {
  if (!text.starts_with('[')) {
    skip_host_name(text);
  } else if (!skip_bracketed_address(text)) {
    return false;
  }
  return text.empty() || (text.front() == ':' && port_digits.has_all(text.substr(1)));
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
  while (!path.empty()) {
    const bool separates = path.front() == '/';
    const char c = take_character(path);
    encoded += percent_encode({&c, 1}, separates ? "/" : "");
  }
  return encoded;
}

}  // namespace leat::http::detail
