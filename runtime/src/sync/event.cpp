#include <leat/runtime/event.hpp>

namespace leat {

Event::~Event() {
  const detail::Guard guard(lock_);
  refuse_all(waiters_);
}

void Event::set() noexcept {
  const detail::Guard guard(lock_);
  set_ = true;
  waiters_.wake_all();
}

void Event::reset() noexcept {
  const detail::Guard guard(lock_);
  set_ = false;
}

bool Event::is_set() const noexcept {
  const detail::Guard guard(lock_);
  return set_;
}

bool Event::Wait::start() noexcept {
  const detail::Guard guard(event_.lock_);
  if (event_.set_) return true;
  event_.waiters_.park(*this);
  return false;
}

}  // namespace leat
