#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace leat::http::detail {

/// An amount of memory that requests on any loop share. Nobody waits for it: requests that each
/// held a part and waited for more would wait for ever.
class Budget {
 public:
  /// What one request holds.
  class Share {
   public:
    Share() = default;
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { release(); }

    /// False if that would pass the limit, unless this is the only share.
    [[nodiscard]] bool grow_to(std::uint64_t size, Budget& budget) noexcept {
      std::uint64_t used = budget.used_.load(std::memory_order_relaxed);
      do {
        if (used != size_ && used - size_ + size > budget.limit_) return false;
      } while (!budget.used_.compare_exchange_weak(used, used - size_ + size,
                                                   std::memory_order_relaxed));
      budget_ = &budget;
      size_ = size;
      return true;
    }

    void release() noexcept {
      if (size_ > 0) budget_->used_.fetch_sub(std::exchange(size_, 0), std::memory_order_relaxed);
    }

   private:
    Budget* budget_ = nullptr;
    std::uint64_t size_ = 0;
  };

  explicit Budget(std::uint64_t limit) noexcept : limit_(limit) {}

 private:
  const std::uint64_t limit_;
  /// Relaxed, since it guards no data.
  std::atomic<std::uint64_t> used_ = 0;
};

}  // namespace leat::http::detail
