#include <leat/runtime/detail/traveller.hpp>

#include "loop.hpp"

namespace leat::detail {
namespace {

void deliver(Job& job, Home& loop) noexcept {
  if (&loop == this_thread.home) {
    this_thread.ready.push(job);
  } else {
    loop.post(job);
  }
}

}  // namespace

void Traveller::depart(Home* destination) noexcept {
  move_to(destination);
  go_to_origin(Phase::joining);
}

void Traveller::go_to_origin(Phase phase) noexcept {
  phase_ = phase;
  step = Step::run;
  if (&origin_ != this_thread.home) {
    if (phase == Phase::joining) group_.expect_message();
    origin_.post(*this);
  } else if (phase == Phase::joining) {
    join();
  } else {
    arrive_back();
  }
}

void Traveller::join() noexcept {
  group_.add(*this);
  phase_ = Phase::working;
  if (home() == nullptr) {
    static_cast<Loop&>(origin_).offer(*this);
  } else {
    deliver(*this, *home());
  }
}

void Traveller::run() noexcept {
  if (phase_ == Phase::joining) {
    // Once it has joined, another loop may run it.
    Group& group = group_;
    join();
    group.message_arrived();
  } else if (phase_ == Phase::leaving) {
    arrive_back();
  } else if (cancelled()) {
    unwind();
  } else {
    take_turn();
    if (begin_work()) end(Ending::finished);
  }
}

void Traveller::end(Ending ending) noexcept {
  finished_ = ending == Ending::finished;
  error_ = end_work();
  go_to_origin(Phase::leaving);
}

void Traveller::arrive_back() noexcept {
  if (--away_ > 0) return;
  group_.remove(*this, finished_);
  if (error_) group_.fail(std::move(error_));
  delete this;
}

void Traveller::request_cancel() noexcept {
  Home* runs_on = nullptr;
  {
    // Under this lock no loop can take it, so if none has, it is still this thread's to cancel.
    const Guard guard(static_cast<Loop&>(origin_).unstarted.lock);
    runs_on = home();
    if (runs_on == nullptr) {
      cancel();
      return;
    }
  }
  if (runs_on == &origin_) {
    cancel();
  } else {
    ++away_;
    runs_on->post(cancel_message_);
  }
}

void Traveller::CancelMessage::run() noexcept {
  if (&traveller.origin_ == this_thread.home) {
    traveller.arrive_back();
  } else {
    traveller.cancel();
    traveller.origin_.post(*this);
  }
}

}  // namespace leat::detail
