#include <leat/runtime/detail/spin_lock.hpp>

#include "spin.hpp"

namespace leat::detail {

void SpinLock::wait_until_free() const noexcept {
  Backoff backoff;
  // Relaxed, since the exchange that follows does the acquiring.
  do {
    backoff.pause();
  } while (taken_.load(std::memory_order_relaxed));
}

}  // namespace leat::detail
