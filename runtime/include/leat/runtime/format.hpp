#pragma once

// Makes the runtime's types printable with fmt.

#include <string>
#include <string_view>
#include <type_traits>

#include <fmt/format.h>

#include <leat/runtime/error.hpp>
#include <leat/runtime/log.hpp>
#include <leat/runtime/result.hpp>
#include <leat/runtime/timeout.hpp>

namespace leat {

/// The code's message, such as "closed".
inline std::string to_string(Errc code) {
  return make_error_code(code).message();
}

/// The value, "ok" if that is `void`, or "error: " and the failure.
template <class T>
std::string to_string(const Result<T>& result) {
  if (!result) return "error: " + result.message();
  if constexpr (std::is_void_v<T>) {
    return "ok";
  } else {
    return fmt::to_string(*result);
  }
}

/// The value, "ok" if that is `void`, or "timed out".
template <class T>
std::string to_string(const Timed<T>& timed) {
  if (timed.timed_out()) return "timed out";
  if constexpr (std::is_void_v<T>) {
    return "ok";
  } else {
    return fmt::to_string(timed.value());
  }
}

namespace detail {

/// Formats a value as its `to_string`, with the width and alignment of a string.
struct TextFormatter : fmt::formatter<std::string_view> {
  template <class T>
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::formatter<std::string_view>::format(to_string(value), context);
  }
};

}  // namespace detail
}  // namespace leat

template <>
struct fmt::formatter<leat::Errc> : leat::detail::TextFormatter {};
template <>
struct fmt::formatter<leat::log::Level> : leat::detail::TextFormatter {};
template <class T>
struct fmt::formatter<leat::Result<T>> : leat::detail::TextFormatter {};
template <class T>
struct fmt::formatter<leat::Timed<T>> : leat::detail::TextFormatter {};
