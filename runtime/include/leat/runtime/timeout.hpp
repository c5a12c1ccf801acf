#pragma once

#include <type_traits>
#include <utility>

#include <leat/runtime/deadline.hpp>
#include <leat/runtime/detail/fallible.hpp>
#include <leat/runtime/detail/group.hpp>
#include <leat/runtime/detail/launch.hpp>

namespace leat {

/// What `timeout` gives. It has no `operator bool`, which would be confused with the end of a
/// stream.
template <class T = void>
class Timed {
 public:
  /// One that timed out.
  Timed() = default;

  /// One that holds what `make` returns.
  template <class Make>
  Timed(std::in_place_t /*tag*/, Make&& make) {
    value_.fill(std::forward<Make>(make));
  }

  /// True if the operation was cancelled, and so has no result.
  [[nodiscard]] bool timed_out() const noexcept { return !value_.full(); }

  /// The operation's result. Fails with `Errc::timed_out` if there is none.
  decltype(auto) value() & { return check(), value_.get(); }
  [[nodiscard]] decltype(auto) value() const& { return check(), value_.get(); }
  T value() && { return check(), value_.take(); }

 private:
  void check() const {
    if (timed_out()) detail::fail(Errc::timed_out, "Timed::value");
  }

  detail::Slot<T> value_;
};

namespace detail {

template <class Limit, class Op>
Task<Result<Timed<ValueOf<Op>>>> run_with_timeout(Limit limit, Op operation) {
  using T = ValueOf<Op>;
  // Otherwise a task that is ready could be sent to the run queue, and run out of time there.
  co_await TopUpBudget();

  Group group;
  Branch branch(group, operation);
  const Alarm alarm(group, [&] {
    if constexpr (std::is_same_v<Limit, Delay>) {
      return limit.after(now());
    } else {
      return limit;
    }
  }());
  branch.run();
  co_await group.join();

  if (group.error()) co_return group.error();
  if (branch.succeeded())
    co_return Timed<T>(std::in_place, [&]() -> T { return operation.value(); });
  co_await Checkpoint();
  co_return Timed<T>();
}

template <class Limit, class A>
auto make_timeout(Limit limit, A&& operation) {
  return Fallible(run_with_timeout(limit, to_operation(std::forward<A>(operation))));
}

}  // namespace detail

/// Awaits `operation`, and cancels it once `limit` has passed. Gives a `Timed`, or throws what the
/// operation throws. An operation that is ready is always tried, even with no time left.
///
/// Nothing is lost: an operation that took effect delivers its result, however late that makes it.
/// So a timeout waits for disk I/O or a `blocking` function that has started.
/// Cancellation: as for `operation`.
template <class A>
auto timeout(detail::Delay limit, A&& operation) {
  return detail::make_timeout(limit, std::forward<A>(operation));
}

/// The same, until a time on the clock of `leat::now()`.
template <class A>
auto timeout(detail::Instant limit, A&& operation) {
  return detail::make_timeout(limit.time, std::forward<A>(operation));
}

/// The same, until `limit` has passed, wherever it is moved meanwhile.
template <class A>
auto timeout(Deadline& limit [[clang::lifetimebound]], A&& operation) {
  return detail::make_timeout(&limit, std::forward<A>(operation));
}

/// Waits until `deadline` has passed, wherever it is moved meanwhile.
/// Cancellation: stops the task at once.
Task<> sleep_until(Deadline& deadline [[clang::lifetimebound]]);

}  // namespace leat
