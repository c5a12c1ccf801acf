#include <algorithm>
#include <utility>

#include <leat/runtime/detail/group.hpp>
#include <leat/runtime/log.hpp>

#include "loop/loop.hpp"

namespace leat::detail {
namespace {

// Cancelling a member may cancel a group of its own, and so on to any depth. Those groups queue up
// here instead of on the stack.
thread_local Group* groups_to_cancel = nullptr;
thread_local bool cancelling = false;

/// After this many turns of postponed groups, the outermost in a chain gets one of its own.
constexpr unsigned turns_between_promotions = 4096;
thread_local unsigned postponed_turns = 0;

}  // namespace

TimePoint nearest_deadline(const Fiber& fiber) noexcept {
  TimePoint deadline = TimePoint::max();
  for (const Group* group = fiber.group(); group != nullptr; group = group->works_for().group()) {
    deadline = std::min(deadline, group->deadline_.load(std::memory_order_relaxed));
    if (group->rules_.shielded) break;
  }
  return deadline;
}

void Group::remove_cancelled(Fiber& member) noexcept {
  cut_short_ = true;
  remove_finished(member);
}

void Group::remove_failed(Fiber& member, Error error) noexcept {
  member.unlink();
  // First, so that a body which waits for this member is cancelled and not woken.
  fail(std::move(error));
  notice_departure();
}

void Group::cancel_members() noexcept {
  list_starting();
  if (std::exchange(cancelled_, true) || members_.empty()) return;
  next_to_cancel_ = std::exchange(groups_to_cancel, this);
  if (std::exchange(cancelling, true)) return;

  while (Group* group = groups_to_cancel) {
    groups_to_cancel = group->next_to_cancel_;
    // No member leaves meanwhile: cancelling only ever queues a fiber.
    for (Fiber& member : group->members_) member.request_cancel();
  }
  cancelling = false;
}

void Group::fail(Error error) noexcept {
  if (!error_) {
    error_ = std::move(error);
  } else if (error.exception() != error_.exception() && log::enabled(log::Level::warning)) {
    log::warning("a task failed after another already had: {}", error.message());
  }
  cancel_members();
}

void Group::start_unstarted() noexcept {
  list_starting();
  Fiber* const caller = this_thread.fiber;
  UnstartedQueue::start_members_of(*this);
  this_thread.fiber = caller;
}

bool Group::postpone_branches() noexcept {
  if (rules_.race || cancelled_) return false;
  postpone();
  return true;
}

bool Group::end_join() noexcept {
  parent_.unpark();
  if (ends_plainly()) return true;
  on_joined();
  if (cut_short_ && stops_parent()) {
    parent_.abort();
    return false;
  }
  return true;
}

// The join is tried again, and not just ended, since a task outside a scope can spawn into it
// between the end of its last member and this turn.
void Group::take_turn() noexcept {
  parent_.take_turn();
  parent_.park(*this);
  if (phase_ == Phase::postponed && !start_postponed()) return;
  if (rules_.scope) start_unstarted();
  if (join()) parent_.resume();
}

// When the budget runs out in a recursion of forks, every fork on the stack has a branch left. If
// each took a place in the run queue, the tree would be walked breadth first, and most of it would
// be in memory at once. So only the innermost does, and the others wait behind it in a chain.
void Group::postpone() noexcept {
  if (std::exchange(phase_, Phase::postponed) != Phase::postponed) next_postponed_ = nullptr;
  if (Group* const inner = std::exchange(this_thread.postponed, this)) {
    inner->next_postponed_ = this;
  } else {
    parent_.schedule_group();
  }
}

bool Group::start_postponed() noexcept {
  phase_ = Phase::starting;
  // A long recursion in one branch must not keep the branches around it from ever starting.
  if (++postponed_turns % turns_between_promotions == 0 && next_postponed_ != nullptr) {
    Group* last_but_one = this;
    while (last_but_one->next_postponed_->next_postponed_ != nullptr) {
      last_but_one = last_but_one->next_postponed_;
    }
    std::exchange(last_but_one->next_postponed_, nullptr)->parent_.schedule_group();
  }

  Group* const outer = next_postponed_;
  this_thread.postponed = nullptr;
  const bool all_started = start_branches();
  if (outer != nullptr) outer->postpone();
  return all_started;
}

}  // namespace leat::detail
