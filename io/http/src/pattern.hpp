#pragma once

#include <string_view>

#include "text.hpp"

namespace leat::http::detail {

inline constexpr std::string_view rest_marker = "...}";

/// Removes and gives the segment after the "/" that `path` begins with.
constexpr std::string_view take_segment(std::string_view& path) noexcept {
  const std::string_view segment = path.substr(1, path.find('/', 1) - 1);
  path.remove_prefix(segment.size() + 1);
  return segment;
}

/// Whether `path` fits a route's pattern. Calls `on_parameter(name, value)` on the way.
constexpr bool match(std::string_view pattern, std::string_view path, auto on_parameter) {
  while (!pattern.empty() && path.starts_with('/')) {
    const std::string_view wanted = take_segment(pattern);
    if (wanted.ends_with(rest_marker)) {
      on_parameter(wanted.substr(1, wanted.size() - 1 - rest_marker.size()), path.substr(1));
      return true;
    }
    const std::string_view given = take_segment(path);
    if (wanted.starts_with('{') ? given.empty() : given != wanted) return false;
    if (wanted.starts_with('{')) on_parameter(wanted.substr(1, wanted.size() - 2), given);
  }
  return pattern.empty() && path.empty();
}

}  // namespace leat::http::detail
