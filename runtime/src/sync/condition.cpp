#include <leat/runtime/attempt.hpp>
#include <leat/runtime/condition.hpp>
#include <leat/runtime/shield.hpp>

namespace leat {

class Condition::Notified final : public detail::Queued<Notified> {
 public:
  static constexpr std::string_view name = "wait for a condition";

  Notified(Condition& condition, Mutex::Guard& guard) noexcept
      : condition_(condition), guard_(guard) {}

  bool start() noexcept {
    {
      const detail::Guard guard(condition_.lock_);
      condition_.waiters_.park(*this);
    }
    // Only now, so that whoever takes the mutex next finds this waiter in the list.
    guard_.unlock();
    return false;
  }

 private:
  Condition& condition_;
  Mutex::Guard& guard_;
};

Condition::~Condition() {
  const detail::Guard guard(lock_);
  refuse_all(waiters_);
}

void Condition::notify_one() noexcept {
  const detail::Guard guard(lock_);
  if (!waiters_.empty()) waiters_.wake(waiters_.front());
}

void Condition::notify_all() noexcept {
  const detail::Guard guard(lock_);
  waiters_.wake_all();
}

Task<Result<>> Condition::wait_once(Mutex::Guard& guard) {
  if (!guard.owns_lock()) {
    co_return detail::Error(Errc::misuse, "wait for a condition with a guard that is unlocked");
  }
  const auto lock_again = [&]() -> Task<> {
    // A task that was cancelled already never let go.
    if (!guard.owns_lock()) guard = co_await guard.mutex_->lock();
  };
  co_return co_await attempt(finally(Notified(*this, guard), lock_again));
}

}  // namespace leat
