#pragma once

#include <string_view>

#include "target.hpp"
#include "text.hpp"

namespace leat::http::detail {

inline constexpr std::string_view rest_marker = "...}";

/// Removes and gives the segment after the "/" that `path` begins with.
constexpr std::string_view take_segment(std::string_view& path) noexcept {
  const std::string_view segment = path.substr(1, path.find('/', 1) - 1);
  path.remove_prefix(segment.size() + 1);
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

/// Whether `path` fits a route's pattern. Calls `on_parameter(name, value)` on the way.
constexpr bool match(std::string_view pattern, std::string_view path, auto on_parameter) {
  while (!pattern.empty() && path.starts_with('/')) {
    const std::string_view wanted = take_segment(pattern);
    if (wanted.ends_with(rest_marker)) {
      // Decoded, it would be another spelling of a path that an earlier route may guard.
      if (path.find(escaped_slash) != std::string_view::npos) return false;
      on_parameter(wanted.substr(1, wanted.size() - 1 - rest_marker.size()), path.substr(1));
      return true;
    }
    const std::string_view given = take_segment(path);
    if (wanted.starts_with('{') ? !is_parameter(given) : given != wanted) return false;
    if (wanted.starts_with('{')) on_parameter(wanted.substr(1, wanted.size() - 2), given);
  }
  return pattern.empty() && path.empty();
}

}  // namespace leat::http::detail
