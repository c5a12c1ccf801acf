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
  if (values == values_of(context())) return;
  change_environment(new TaskContext{std::move(values), owner_of(context())}, origin());
  owns_context_ = true;
}

void RemoteChild::change_environment(const TaskContext* context, Home& home) noexcept {
  own_environment_ = {&group_, context, &home};
  set_environment(own_environment_);
}

void RemoteChild::drop_own_context() noexcept {
  if (!owns_context_) return;
  // A value's destructor may ask for a value, and must find none.
  delete std::exchange(own_environment_.context, nullptr);
}

void RemoteChild::send_to(Home* loop) noexcept {
  runs_on_ = loop;
  is_at_origin() ? join() : send_to_origin(Phase::joining);
}

void RemoteChild::run() noexcept {
  if (phase_ == Phase::leaving) {
    count_return();
  } else if (phase_ == Phase::joining) {
    phase_ = Phase::working;
    // Once it has joined, another loop may run it.
    Group& group = group_;
    join();
    group.message_arrived();
  } else {
    if (!is_at_origin()) {
      change_environment(context(), *this_thread.home);
      Loop::here()->remote_children.push_back(*std::construct_at(&link_, *this));
    }
    if (cancelled()) return unwind();
    take_first_turn();
    start();
  }
}

void RemoteChild::send_to_origin(Phase phase) noexcept {
  phase_ = phase;
  step = Step::run;
  if (phase == Phase::joining) group_.expect_message();
  origin().post(*this);
}

void RemoteChild::join() noexcept {
  if (runs_on_ == nullptr) return this_thread.unstarted->offer(*this);
  join_group();
  runs_on_ == &origin() ? this_thread.ready.push(*this) : runs_on_->post(*this);
}

const Home* RemoteChild::destination() const noexcept {
  const auto held = static_cast<Loop&>(origin()).unstarted.stop_thieves();
  return runs_on_;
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
  drop_own_context();
  delete this;
}

void RemoteChild::request_cancel() noexcept {
  Home* runs_on = nullptr;
  {
    // If no loop has taken it, it is still this thread's to cancel.
    const auto held = static_cast<Loop&>(origin()).unstarted.stop_thieves();
    runs_on = runs_on_;
    if (runs_on == nullptr) {
      cancel();
      return;
    }
  }
  if (runs_on == &origin()) {
    cancel();
  } else {
    cancel_sent_ = true;
    std::construct_at(&cancel_, *this)->send(*runs_on, origin());
  }
}

}  // namespace leat::detail
