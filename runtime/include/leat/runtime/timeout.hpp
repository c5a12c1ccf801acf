#pragma once

#include <source_location>
#include <type_traits>
#include <utility>

#include <leat/runtime/deadline.hpp>
#include <leat/runtime/detail/fallible.hpp>
#include <leat/runtime/detail/fork.hpp>
#include <leat/runtime/detail/launch.hpp>

namespace leat {

namespace detail {

/// Which timeout has passed.
struct Expiry {
  /// Negative if the limit was a time and not a length.
  Duration limit{-1};
  std::source_location place;

  /// Fails with `Errc::timed_out`, for the call of `Timed::value` at `asked_at`.
  [[noreturn]] void raise(std::source_location asked_at) const;
};

}  // namespace detail

/// What `timeout` gives. It has no `operator bool`, which would be confused with the end of a
/// stream.
template <class T = void>
class Timed {
 public:
  /// One that timed out.
  Timed() = default;
  explicit Timed(detail::Expiry expiry) noexcept : expiry_(expiry) {}

  /// One that holds what `make` returns.
  template <class Make>
  Timed(std::in_place_t /*tag*/, Make&& make) {
    value_.fill(std::forward<Make>(make));
  }

  /// True if the operation was cancelled, and so has no result.
  [[nodiscard]] bool timed_out() const noexcept { return !value_.full(); }

  /// The operation's result. If there is none, fails with `Errc::timed_out` and a message that
  /// names the limit and the place of the timeout.
  decltype(auto) value(std::source_location place = std::source_location::current()) & {
    return check(place), value_.get();
  }
  [[nodiscard]] decltype(auto) value(
      std::source_location place = std::source_location::current()) const& {
    return check(place), value_.get();
  }
  T value(std::source_location place = std::source_location::current()) && {
    return check(place), value_.take();
  }

 private:
  void check(std::source_location place) const {
    if (timed_out()) expiry_.raise(place);
  }

  detail::Slot<T> value_;
  detail::Expiry expiry_;
};

namespace detail {

template <class Limit, class Op>
Task<Result<Timed<ValueOf<Op>>>> run_with_timeout(Limit limit, Op operation,
                                                  std::source_location place = {}) {
  using T = ValueOf<Op>;
  // Otherwise a task that is ready could be sent to the run queue, and run out of time there.
  co_await TopUpBudget();

  Fork fork({}, operation);
  const Alarm alarm(fork, limit);
  co_await fork;

  if (fork.error()) co_return fork.error();
  if (fork.branch().succeeded()) {
    co_return Timed<T>(std::in_place, [&]() -> T { return operation.value(); });
  }
  Expiry expiry{.place = place};
  if constexpr (std::is_same_v<Limit, Delay>) expiry.limit = limit.length;
  co_return Timed<T>(expiry);
}

template <class Limit, class A>
auto make_timeout(Limit limit, A&& operation, std::source_location place) {
  return fallible_of<A>(run_with_timeout(limit, to_operation(std::forward<A>(operation)), place));
}

}  // namespace detail

/// Awaits `operation`, and cancels it once `limit` has passed. Gives a `Timed`, or throws what the
/// operation throws. An operation that is ready is always tried, even with no time left.
///
/// Nothing is lost: an operation that took effect delivers its result, however late that makes it.
/// So a timeout waits for what cannot be stopped: disk I/O or a `blocking` function that has
/// started, and another library's awaitable. `operation` may also be a function without parameters.
///
/// A limit of a second or more starts when the loop next reads the clock, usually within 100 µs.
/// Tasks that compute or block delay that by up to 128 of their turns, and `operation` is one of
/// them. To count from the call, pass `leat::now() + limit`.
/// Cancellation: as for `operation`.
template <class A>
auto timeout(detail::Delay limit, A&& operation,
             std::source_location place = std::source_location::current()) {
  return detail::make_timeout(limit, std::forward<A>(operation), place);
}

/// The same, until a time on the clock of `leat::now()`.
template <class A>
auto timeout(detail::Instant limit, A&& operation,
             std::source_location place = std::source_location::current()) {
  return detail::make_timeout(limit.time, std::forward<A>(operation), place);
}

/// The same, until `limit` has passed, wherever it is moved meanwhile.
template <class A>
auto timeout(Deadline& limit [[clang::lifetimebound]], A&& operation,
             std::source_location place = std::source_location::current()) {
  return detail::make_timeout(&limit, std::forward<A>(operation), place);
}

/// Waits until `deadline` has passed, wherever it is moved meanwhile.
/// Cancellation: stops the task at once.
Task<> sleep_until(Deadline& deadline [[clang::lifetimebound]]);

}  // namespace leat
