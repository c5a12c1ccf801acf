#pragma once

#include <array>
#include <concepts>
#include <csignal>
#include <memory>
#include <span>

#include <leat/runtime/task.hpp>

namespace leat {

/// Listens for signals from its construction to its destruction, so that none is missed between two
/// waits. Every listener for a signal gets it. No thread's signal mask is changed, and when the
/// last listener is gone the signal is handled as it was before the first. In the child of a
/// `fork` it is handled that way at once, and the parent's listeners hear nothing of it.
class Signals {
 public:
  /// Fails with `EINVAL` for a signal that cannot be caught, or a fault such as SIGSEGV.
  template <std::same_as<int>... More>
  explicit Signals(int first, More... more) : Signals(std::array{first, more...}) {}
  explicit Signals(std::span<const int> numbers);
  Signals(Signals&&) noexcept;
  Signals& operator=(Signals&&) noexcept;
  ~Signals();

  /// Gives the number of the next signal. Repeats that come close together may be merged.
  /// Cancellation: the signal is either delivered or kept for the next call.
  Task<int> next() [[clang::lifetimebound]];

  struct Subscription;

 private:
  std::unique_ptr<Subscription> subscription_;
};

namespace detail {

Task<int> first_of(Signals signals);

/// Calls `install` now, and again whenever a listener has gone, so that it can set handlers for the
/// signals that have none. It must be safe in a signal handler. Null ends that.
void set_signal_fallback(void (*install)() noexcept);

/// Ends the process as a signal that nobody handles does. Safe in a signal handler.
[[noreturn]] void die_by_signal(int number) noexcept;

}  // namespace detail

/// Waits for one of the signals, and gives its number. It listens from the call to the end of the
/// wait, so a second Ctrl-C has its usual effect. Cancellation: stops listening.
template <std::same_as<int>... More>
Task<int> signal(int first, More... more) {
  return detail::first_of(Signals(first, more...));
}

}  // namespace leat
