#include <algorithm>

#include <leat/runtime/detail/group.hpp>
#include <leat/runtime/log.hpp>

namespace leat::detail {
namespace {

// Cancelling a member may cancel a group of its own, and so on to any depth. Those groups queue up
// here instead of on the stack.
thread_local Group* groups_to_cancel = nullptr;
thread_local bool cancelling = false;

}  // namespace

GroupLabel* nearest_label(const Fiber& fiber) noexcept {
  const Group* group = fiber.group();
  while (group != nullptr && group->label == nullptr) group = group->parent().group();
  return group != nullptr ? group->label : nullptr;
}

TimePoint nearest_deadline(const Fiber& fiber) noexcept {
  TimePoint deadline = TimePoint::max();
  for (const Group* group = fiber.group(); group != nullptr; group = group->parent().group()) {
    deadline = std::min(deadline, group->deadline_.load(std::memory_order_relaxed));
    if (group->shielded_) break;
  }
  return deadline;
}

void Group::cancel_members() noexcept {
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

}  // namespace leat::detail
