#include <leat/runtime/mutex.hpp>
#include <leat/runtime/shared_mutex.hpp>

namespace leat {

std::optional<Mutex::Guard> Mutex::try_lock() noexcept {
  std::optional<Semaphore::Permit> permit = semaphore_.try_acquire();
  if (!permit) return std::nullopt;
  return Guard(*this, std::move(*permit));
}

std::optional<SharedMutex::Guard> SharedMutex::try_lock() noexcept {
  return try_take(all_permits);
}

std::optional<SharedMutex::Guard> SharedMutex::try_lock_shared() noexcept {
  return try_take(1);
}

std::optional<SharedMutex::Guard> SharedMutex::try_take(std::size_t permits) noexcept {
  std::optional<Semaphore::Permit> permit = semaphore_.try_acquire(permits);
  if (!permit) return std::nullopt;
  return Guard(std::move(*permit));
}

}  // namespace leat
