#pragma once

#include <optional>
#include <string_view>

#include "target.hpp"
#include "text.hpp"

namespace leat::http::detail {

inline constexpr std::string_view rest_marker = "...}";

/// Removes and gives the segment after the "/" that `path` begins with.
constexpr std::string_view take_segment(std::string_view& path) noexcept {
  // A segment is too short for a call of `memchr` to pay.
  std::size_t end = 1;
  while (end < path.size() && path[end] != '/') ++end;
  const std::string_view segment(path.data() + 1, end - 1);
  path.remove_prefix(end);
  return segment;
}

/// Whether a segment may be a `{name}`. A handler may well join that to a folder's path.
constexpr bool is_parameter(std::string_view segment) noexcept {
  if (segment.empty()) return false;
  while (true) {
    const std::size_t slash = segment.find(escaped_slash);
    if (segment.substr(0, slash) == "..") return false;
    if (slash == std::string_view::npos) return true;
    segment.remove_prefix(slash + escaped_slash.size());
  }
}

/// Whether the rest of a path may be a `{name...}`. With an escaped slash decoded, it would be
/// another spelling of a path that an earlier route may guard.
constexpr bool may_be_rest(std::string_view path) noexcept {
  return path.find(escaped_slash) == std::string_view::npos;
}

/// The part of `path` that stands where `pattern` has `{name}` or `{name...}`. The two must fit.
constexpr std::optional<std::string_view> find_parameter(std::string_view pattern,
                                                         std::string_view path,
                                                         std::string_view name) noexcept {
  std::optional<std::string_view> found;
  while (!pattern.empty()) {
    const std::string_view wanted = take_segment(pattern);
    const bool is_rest = wanted.ends_with(rest_marker);
    const std::string_view given = is_rest ? path.substr(1) : take_segment(path);
    if (!wanted.starts_with('{')) continue;
    const std::size_t ending = is_rest ? rest_marker.size() : 1;
    if (wanted.substr(1, wanted.size() - 1 - ending) == name) found = given;
  }
  return found;
}

}  // namespace leat::http::detail
