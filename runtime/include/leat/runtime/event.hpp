#pragma once

#include <string_view>

#include <leat/runtime/detail/queued.hpp>

namespace leat {

/// A flag that tasks can wait for. It is safe from any loop, and from plain threads.
class Event {
  class Wait;

 public:
  Event() = default;
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  /// Tasks that still wait fail with `Errc::closed`.
  ~Event();

  /// Wakes every waiter, in order. Later waits finish at once, until `reset`.
  void set() noexcept;
  /// Makes later waits wait again. Those that `set` has woken stay woken.
  void reset() noexcept;
  /// True from `set` until `reset`.
  [[nodiscard]] bool is_set() const noexcept;

  /// Waits until the event is set. Cancellation: stops the task at once.
  Wait wait() noexcept [[clang::lifetimebound]];

 private:
  mutable detail::Lock lock_;
  bool set_ = false;
  detail::WaitList<Wait> waiters_{lock_, "an event"};
};

class [[nodiscard("write co_await")]] Event::Wait final : public detail::Queued<Event::Wait> {
 public:
  static constexpr std::string_view name = "wait for an event";

  explicit Wait(Event& event) noexcept : event_(event) {}
  bool start() noexcept;

 private:
  Event& event_;
};

inline Event::Wait Event::wait() noexcept {
  return Wait(*this);
}

}  // namespace leat
