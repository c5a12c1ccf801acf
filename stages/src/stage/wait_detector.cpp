#include "stage/wait_detector.hpp"

#include <new>

#include "stage/dispatch.hpp"

namespace leat::detail {
namespace {

/// A handler that is still going after this many turns may be polling for a later item, which is
/// waiting too.
constexpr int most_turns_of_work = 1 << 16;

/// Bounds the stack. Tasks that are nested deeper are taken to wait.
constexpr int deepest_look = 16;

/// Whether the fiber, or any task under it, waits for more than its turn.
bool really_waits(const Fiber& fiber, int depth = 0) noexcept {
  if (fiber.wait() == nullptr) return false;
  Group* const group = fiber.wait()->as_group();
  if (group == nullptr || group->awaits_message() || depth == deepest_look) return true;
  for (const Fiber& member : group->members()) {
    if (member.may_be_remote() || really_waits(member, depth + 1)) return true;
  }
  return false;
}

}  // namespace

void WaitDetector::begin(Worker& worker, Fiber& fiber) noexcept {
  worker.load->may_continue = false;
  if (really_waits(fiber)) return note_suspended(worker);
  try {
    probe_ = new Probe(*this, worker, fiber);
  } catch (const std::bad_alloc&) {
    return note_suspended(worker);
  }
  this_thread.ready.push(*probe_);
}

void WaitDetector::Probe::run() noexcept {
  if (owner != nullptr) {
    if (!really_waits(fiber) && ++turns < most_turns_of_work) return this_thread.ready.push(*this);
    owner->probe_ = nullptr;
    note_suspended(worker);
  }
  delete this;
}

}  // namespace leat::detail
