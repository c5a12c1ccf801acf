#pragma once

#include <atomic>

namespace leat::detail {

/// For short sections that never suspend.
class SpinLock {
 public:
  class [[nodiscard]] Held {
   public:
    explicit Held(SpinLock& lock) noexcept : lock_(lock) { lock.lock(); }
    Held(const Held&) = delete;
    Held& operator=(const Held&) = delete;
    ~Held() { lock_.unlock(); }

   private:
    SpinLock& lock_;
  };

  // Acquire and release, so that each holder sees what the last one did.
  void lock() noexcept {
    if (taken_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
      lock_contended();
    }
  }
  void unlock() noexcept { taken_.store(false, std::memory_order_release); }

 private:
  void lock_contended() noexcept;

  std::atomic<bool> taken_{false};
};

}  // namespace leat::detail
