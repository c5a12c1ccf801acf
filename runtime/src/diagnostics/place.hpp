#pragma once

#include <cstddef>
#include <string_view>

namespace leat::detail {

/// Whether `signature`, as `std::source_location::function_name` gives it, names a function in
/// namespace `leat`. Diagnostics pass over those, to reach the user's code.
inline bool is_leats_own(std::string_view signature) noexcept {
  // The name is the last word before the parameters. Template arguments may hold anything.
  std::size_t name = 0;
  int angle_brackets = 0;
  for (std::size_t index = 0; index < signature.size(); ++index) {
    const char character = signature[index];
    if (character == '<') ++angle_brackets;
    if (character == '>') --angle_brackets;
    if (angle_brackets > 0) continue;
    if (character == '(') break;
    if (character == ' ' || character == '*' || character == '&') name = index + 1;
  }
  return signature.substr(name).starts_with("leat::");
}

}  // namespace leat::detail
