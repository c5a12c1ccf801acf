#include <leat/runtime/detail/traveller.hpp>

#include "loop/loop.hpp"

namespace leat::detail {

void Traveller::send_to_origin(Phase phase) noexcept {
  phase_ = phase;
  step = Step::run;
  if (phase == Phase::joining) group()->expect_message();
  origin_.post(*this);
}

void Traveller::arrive() noexcept {
  if (phase_ == Phase::leaving) {
    count_return();
    return;
  }
  phase_ = Phase::working;
  // Once it has joined, another loop may run it.
  Group& group = *this->group();
  join();
  group.message_arrived();
}

void Traveller::join() noexcept {
  group()->add(*this);
  if (home() == nullptr) {
    static_cast<Loop&>(origin_).offer(*this);
  } else if (home() == &origin_) {
    this_thread.ready.push(*this);
  } else {
    home()->post(*this);
  }
}

void Traveller::check_in() noexcept {
  Loop::here()->guests.push_back(guest_.emplace(*this));
}

const Home* Traveller::destination() noexcept {
  const SpinLock::Held held(static_cast<Loop&>(origin_).unstarted.lock);
  return home();
}

void Traveller::go_back(Ending ending, std::exception_ptr exception) noexcept {
  guest_->unlink();
  ending_ = ending;
  outcome_.exception = std::move(exception);
  send_to_origin(Phase::leaving);
}

void Traveller::count_return() noexcept {
  if (++returned_ < (cancel_message_ ? 2 : 1)) return;
  leave_group(ending_, outcome_);
  delete this;
}

void Traveller::request_cancel() noexcept {
  Home* runs_on = nullptr;
  {
    // Under this lock no loop can take it, so if none has, it is still this thread's to cancel.
    const SpinLock::Held held(static_cast<Loop&>(origin_).unstarted.lock);
    runs_on = home();
    if (runs_on == nullptr) {
      cancel();
      return;
    }
  }
  if (runs_on == &origin_) {
    cancel();
  } else {
    runs_on->post(cancel_message_.emplace(*this));
  }
}

void Traveller::CancelMessage::run() noexcept {
  if (traveller.is_at_origin()) {
    traveller.count_return();
  } else {
    traveller.cancel();
    traveller.origin_.post(*this);
  }
}

}  // namespace leat::detail
