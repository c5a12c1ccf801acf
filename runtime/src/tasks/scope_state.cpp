#include <leat/runtime/detail/remote_cancel.hpp>
#include <leat/runtime/detail/scope_state.hpp>

#include "loop/loop.hpp"

namespace leat::detail {
namespace {

class CancelScope final : public RemoteCancel {
 public:
  explicit CancelScope(Group& group) noexcept : group_(group) { group.expect_message(); }

 private:
  void deliver() noexcept override { group_.cancel_members(); }

  void acknowledge() noexcept override {
    group_.message_arrived();
    delete this;
  }

  Group& group_;
};

/// What a cancelled body waits for before it loses its locals.
class HeldBack final : public Wait {
  void cancel(Fiber& /*fiber*/) noexcept override {}
  [[nodiscard]] std::string_view describe() const noexcept override {
    return "the other tasks of its cancelled scope to end";
  }
};

HeldBack held_back;

}  // namespace

Home& ScopeState::nearest_loop() const noexcept {
  Loop* const caller = Loop::here();
  const bool same_runtime =
      caller != nullptr && &caller->cluster == &static_cast<Loop&>(home()).cluster;
  return same_runtime ? *caller : home();
}

void ScopeState::cancel() {
  if (is_here()) {
    group_.cancel_members();
  } else {
    (new CancelScope(group_))->send(home(), home());
  }
}

void ScopeState::own(Owned& object) noexcept {
  // Release pairs with `destroy_owned`. The object on top is linked to, but not read.
  object.made_before_ = owned_.load(std::memory_order_relaxed);
  while (!owned_.compare_exchange_weak(object.made_before_, &object, std::memory_order_release,
                                       std::memory_order_relaxed)) {
  }
}

void ScopeState::destroy_owned() noexcept {
  Owned* newest = owned_.exchange(nullptr, std::memory_order_acquire);
  while (newest != nullptr) delete std::exchange(newest, newest->made_before_);
}

bool ScopeState::holds_back(Fiber& member) noexcept {
  if (&member != &body_ || group_.has_one_left()) return false;
  member.park(held_back);
  group_.watch_for_one_left();
  return true;
}

void ScopeState::release_body() noexcept {
  if (body_.wait() == &held_back) body_.abort();
  while (joins_ != nullptr) std::exchange(joins_, joins_->next_)->fiber_->schedule();
}

bool ScopeState::is_in_body(const Fiber& fiber) const noexcept {
  const Fiber* member = &fiber;
  while (member->group() != nullptr && member->group() != &group_) {
    member = &member->group()->parent();
  }
  return member == &body_;
}

bool JoinTasks::start() noexcept {
  Fiber& fiber = this_fiber();
  refused_ = !scope_.is_here() || !scope_.is_in_body(fiber);
  if (refused_) return true;

  Group& group = scope_.group_;
  group.start_unstarted();
  // One of those may have failed, and the body must then not go on as if all were well.
  if (fiber.cancelled()) {
    fiber.abort();
    return false;
  }
  if (group.has_one_left()) return true;
  fiber_ = &fiber;
  next_ = std::exchange(scope_.joins_, this);
  fiber.park(*this);
  group.watch_for_one_left();
  return false;
}

Error JoinTasks::error() noexcept {
  return {Errc::misuse, "Scope::join is only for the scope's body, on the scope's loop"};
}

void JoinTasks::cancel(Fiber& fiber) noexcept {
  JoinTasks** link = &scope_.joins_;
  while (*link != this) link = &(*link)->next_;
  *link = next_;
  fiber.abort();
}

std::string_view JoinTasks::describe() const noexcept {
  return "the tasks of its scope";
}

}  // namespace leat::detail
