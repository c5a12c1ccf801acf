#include <leat/runtime/detail/spin_lock.hpp>

#include "sync/spin.hpp"

namespace leat::detail {

void SpinLock::lock_contended() noexcept {
  Backoff backoff;
  // The load is relaxed, since the exchange that follows does the acquiring.
  do {
    backoff.pause();
  } while (taken_.load(std::memory_order_relaxed) ||
           taken_.exchange(true, std::memory_order_acquire));
}

}  // namespace leat::detail
