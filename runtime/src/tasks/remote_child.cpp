#include <leat/runtime/detail/remote_child.hpp>

#include "loop/loop.hpp"

namespace leat::detail {

void RemoteChild::run() noexcept {
  if (phase_ == Phase::leaving) {
    count_return();
  } else if (phase_ == Phase::joining) {
    phase_ = Phase::working;
    // Once it has joined, another loop may run it.
    Group& group = *this->group();
    join();
    group.message_arrived();
  } else {
    if (!is_at_origin()) Loop::here()->remote_children.push_back(link_.emplace(*this));
    take_turn();
    cancelled() ? unwind() : start();
  }
}

void RemoteChild::send_to_origin(Phase phase) noexcept {
  phase_ = phase;
  step = Step::run;
  if (phase == Phase::joining) group()->expect_message();
  origin_.post(*this);
}

void RemoteChild::join() noexcept {
  group()->add(*this);
  if (home() == nullptr) {
    group()->note_unstarted();
    static_cast<Loop&>(origin_).unstarted.push(*this);
  } else if (home() == &origin_) {
    this_thread.ready.push(*this);
  } else {
    home()->post(*this);
  }
}

const Home* RemoteChild::destination() noexcept {
  const auto held = static_cast<Loop&>(origin_).unstarted.stop_thieves();
  return home();
}

void RemoteChild::go_back(Ending ending, std::exception_ptr exception) noexcept {
  link_->unlink();
  ending_ = ending;
  outcome_.exception = std::move(exception);
  send_to_origin(Phase::leaving);
}

void RemoteChild::count_return() noexcept {
  if (++returned_ < (cancel_ ? 2 : 1)) return;
  leave_group(ending_, outcome_);
  delete this;
}

void RemoteChild::request_cancel() noexcept {
  Home* runs_on = nullptr;
  {
    // If no loop has taken it, it is still this thread's to cancel.
    const auto held = static_cast<Loop&>(origin_).unstarted.stop_thieves();
    runs_on = home();
    if (runs_on == nullptr) {
      cancel();
      return;
    }
  }
  if (runs_on == &origin_) {
    cancel();
  } else {
    cancel_.emplace(*this).send(*runs_on, origin_);
  }
}

}  // namespace leat::detail
