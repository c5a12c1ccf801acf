#include <memory>
#include <utility>

#include <leat/runtime/detail/remote_child.hpp>
#include <leat/runtime/detail/task_context.hpp>

#include "blocking/parker.hpp"
#include "loop/loop.hpp"

namespace leat::detail {

void RemoteChild::take_values_of_spawner() {
  // A plain thread is no task, so what it spawns has the values of the scope.
  if (this_thread.fiber == nullptr && Parker::current == nullptr) return;
  Bindings values = values_of(current_context());
  if (values != values_of(context())) own_context({std::move(values), owner_of(context())});
}

void RemoteChild::send_to(Home* loop) noexcept {
  move_to(loop);
  is_at_origin() ? join() : send_to_origin(Phase::joining);
}

void RemoteChild::offer() noexcept {
  group()->add_unstarted(*this);
  static_cast<Loop&>(origin_).unstarted.push(*this);
}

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
    if (!is_at_origin()) Loop::here()->remote_children.push_back(*std::construct_at(&link_, *this));
    if (cancelled()) return unwind();
    take_first_turn();
    start();
  }
}

void RemoteChild::send_to_origin(Phase phase) noexcept {
  phase_ = phase;
  step = Step::run;
  if (phase == Phase::joining) group()->expect_message();
  origin_.post(*this);
}

void RemoteChild::join() noexcept {
  if (home() == nullptr) return offer();
  group()->add(*this);
  home() == &origin_ ? this_thread.ready.push(*this) : home()->post(*this);
}

const Home* RemoteChild::destination() noexcept {
  const auto held = static_cast<Loop&>(origin_).unstarted.stop_thieves();
  return home();
}

void RemoteChild::go_back(Ending ending, std::exception_ptr exception) noexcept {
  link_.unlink();
  ending_ = ending;
  std::construct_at(&exception_, std::move(exception));
  send_to_origin(Phase::leaving);
}

void RemoteChild::count_return() noexcept {
  if (++returned_ < (cancel_sent_ ? 2 : 1)) return;
  leave_group(ending_, Error(exception_));
  std::destroy_at(&exception_);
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
    cancel_sent_ = true;
    std::construct_at(&cancel_, *this)->send(*runs_on, origin_);
  }
}

}  // namespace leat::detail
