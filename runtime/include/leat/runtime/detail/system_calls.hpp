#pragma once

#include <atomic>
#include <cstdint>

namespace leat::detail {

/// A count that one thread raises and any thread reads, at the price of a plain increment.
class SingleWriterCount {
 public:
  void add_one() noexcept { count_.store(value() + 1, std::memory_order_relaxed); }
  /// Relaxed, since nothing else is read on the strength of it.
  [[nodiscard]] std::uint64_t value() const noexcept {
    return count_.load(std::memory_order_relaxed);
  }

 private:
  std::atomic<std::uint64_t> count_{0};
};

/// How many this thread has made for I/O, for `LoopStats`.
[[gnu::visibility("default")]] inline constinit thread_local SingleWriterCount system_calls;

}  // namespace leat::detail
