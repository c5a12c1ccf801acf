#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/compiler.hpp>

namespace leat {

/// The failures that are leat's own. The kernel's keep their `errno` values.
enum class Errc {
  closed = 1,      ///< The channel, stage or stream has been closed.
  overloaded,      ///< The work was refused for now, or waited too long and was shed.
  timed_out,       ///< The value of a `Timed` that timed out was asked for.
  cancelled,       ///< Told to code that cannot be unwound, such as a thread or a `std::future`.
  deadlock,        ///< Tasks could only ever wait for one another.
  misuse,          ///< The call breaks a rule of the library. The message says which.
  too_large,       ///< Input is past a stated limit.
  truncated,       ///< The stream ended in the middle of a message.
  malformed,       ///< Input does not follow its format or protocol.
  exception,       ///< An exception that is not a `std::system_error`.
  lagged,          ///< A subscriber fell too far behind, and missed items.
  command_failed,  ///< A child process ended with a status other than 0.
  cut_off,         ///< A listener's `shutdown` ended the input before the peer did.
};

/// The category of `Errc`, which is named "leat".
const std::error_category& error_category() noexcept;

/// Lets an `Errc` be compared with a `std::error_code`, or be made into one.
inline std::error_code make_error_code(Errc code) noexcept {
  return {static_cast<int>(code), error_category()};
}

}  // namespace leat

template <>
struct std::is_error_code_enum<leat::Errc> : std::true_type {};

namespace leat::detail {

/// A failure on its way to the caller, who decides whether it is thrown. Making one allocates and
/// does not throw; copying one does neither, so a failure that must be cheap is made ahead of time.
class Error {
 public:
  Error() = default;
  /// `context` names the operation and its target. With no memory for that, the code is kept and
  /// the exception is `std::bad_alloc`.
  Error(std::error_code code, std::string_view context) noexcept;
  explicit Error(std::exception_ptr exception) noexcept : exception_(std::move(exception)) {}

  explicit operator bool() const noexcept { return static_cast<bool>(exception_); }
  [[nodiscard]] const std::exception_ptr& exception() const noexcept { return exception_; }
  [[nodiscard]] std::error_code code() const noexcept;
  [[nodiscard]] std::string message() const noexcept;
  [[noreturn]] void raise() const;

 private:
  std::exception_ptr exception_;
  // The code is kept beside the exception, since reading it from there takes a throw.
  const std::error_category* category_ = nullptr;
  int value_ = 0;
};

/// Throws a `std::system_error`.
[[noreturn]] void fail(std::error_code code, std::string_view context);

}  // namespace leat::detail
