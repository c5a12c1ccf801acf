#pragma once

#include <cstdint>
#include <optional>

#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/shortcut.hpp>
#include <leat/runtime/mutex.hpp>

namespace leat {

/// Ticks at whole periods from when it was made, however long the work between ticks takes.
/// It is safe from any loop, and must outlive its waits. Each tick goes to one waiter, in order.
class Ticker {
  struct Request {
    std::optional<std::uint64_t> try_now() noexcept;
    Task<Result<std::uint64_t>> wait();
    Ticker& ticker;
  };

 public:
  /// The first tick is one `period` from now. Fails with `Errc::misuse` unless that is positive.
  explicit Ticker(detail::Delay period);

  /// Waits for the next tick, and gives the number of periods since the last: 1, unless ticks were
  /// missed. Missed ticks are merged into one, which comes at once, and the next is on time again.
  /// Cancellation: the tick is either delivered or left for the next wait.
  detail::Shortcut<std::uint64_t, Request> tick() [[clang::lifetimebound]];

  /// The time between ticks.
  [[nodiscard]] Duration period() const noexcept { return period_.length; }

 private:
  std::uint64_t take_ticks(TimePoint time) noexcept;

  detail::Delay period_;
  /// Held by the first waiter, which sleeps on its own loop. It guards `next_`.
  Mutex turn_;
  TimePoint next_;
};

}  // namespace leat
