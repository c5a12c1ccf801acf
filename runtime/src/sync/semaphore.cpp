#include <algorithm>
#include <cstdint>

#include <leat/runtime/semaphore.hpp>

namespace leat {

std::optional<Semaphore::Permit> Semaphore::try_acquire(std::size_t count) noexcept {
  const detail::Guard guard(lock_);
  if (!take(count)) return std::nullopt;
  return Permit(*this, count);
}

void Semaphore::release(std::size_t count) noexcept {
  const detail::Guard guard(lock_);
  available_ += std::min(count, SIZE_MAX - available_);
  serve();
}

void Semaphore::close() noexcept {
  const detail::Guard guard(lock_);
  closed_ = true;
  refuse_all(waiters_);
}

std::size_t Semaphore::available() const noexcept {
  const detail::Guard guard(lock_);
  return available_;
}

bool Semaphore::take(std::size_t count) noexcept {
  if (closed_ || !waiters_.empty() || count > available_) return false;
  available_ -= count;
  return true;
}

void Semaphore::serve() noexcept {
  while (!waiters_.empty() && waiters_.front().count_ <= available_) {
    Acquire& waiter = waiters_.front();
    available_ -= waiter.count_;
    waiter.permit_ = Permit(*this, waiter.count_);
    waiters_.wake(waiter);
  }
}

bool Semaphore::Acquire::start() noexcept {
  const detail::Guard guard(semaphore_.lock_);
  if (semaphore_.take(count_)) {
    permit_ = Permit(semaphore_, count_);
  } else if (semaphore_.closed_) {
    refuse();
  } else {
    semaphore_.waiters_.park(*this);
    return false;
  }
  return true;
}

}  // namespace leat
