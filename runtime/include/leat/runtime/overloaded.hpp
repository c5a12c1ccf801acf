#pragma once

#include <exception>
#include <optional>
#include <string_view>
#include <system_error>

#include <leat/runtime/clock.hpp>
#include <leat/runtime/error.hpp>

namespace leat {

/// Thrown to say "not now": the work is sound, and may be tried again later. Its code is
/// `Errc::overloaded`. `context` begins its message, and names who refused.
class Overloaded : public std::system_error {
 public:
  Overloaded();
  explicit Overloaded(std::string_view context);
  /// Asks for the next attempt to wait at least `delay`, which is any `std::chrono` duration.
  explicit Overloaded(detail::Delay delay, std::string_view context = "try again later");

  /// Empty if no delay was given.
  [[nodiscard]] std::optional<Duration> delay() const noexcept { return delay_; }

 private:
  std::optional<Duration> delay_;
};

/// Tells the stage whose handler is running that its backend is overloaded, as throwing
/// `Overloaded` does, but fails nothing and runs nothing again. An attempt counts as one overload
/// however often it says so. Outside a stage it does nothing.
void note_overload() noexcept;
void note_overload(detail::Delay delay) noexcept;

namespace detail {

/// The `Overloaded` that `exception` holds, or null. Finding out costs a throw.
const Overloaded* as_overloaded(const std::exception_ptr& exception) noexcept;

}  // namespace detail
}  // namespace leat
