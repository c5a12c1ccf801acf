#include "stage/wait_detector.hpp"

#include <new>

#include <leat/runtime/detail/driver.hpp>

#include "stage/core.hpp"

namespace leat::detail {
namespace {

/// Most handlers have ended after this many slices, and a look after each of their turns would cost
/// them a sixth of their time. One that lasts longer gets those looks, so that its turns are
/// counted.
constexpr int looks_between_slices = 32;

/// A handler that is still going after this many more turns may be polling for a later item, which
/// is waiting too.
constexpr int most_turns_of_work = 1 << 16;

/// Bounds the stack. Tasks that are nested deeper are taken to wait.
constexpr int deepest_look = 16;

/// Whether the fiber, or any task under it, is parked on a wait that `counts`.
bool waits_for(bool (*counts)(const Wait&), const Fiber& fiber, int depth = 0) noexcept {
  if (fiber.wait() == nullptr) return false;
  Group* const group = fiber.wait()->as_group();
  if (group == nullptr) return counts(*fiber.wait());
  if (group->awaits_message() || depth == deepest_look) return true;
  for (const Fiber& member : group->members()) {
    if (member.may_be_remote() || waits_for(counts, member, depth + 1)) return true;
  }
  return false;
}

/// Whether it waits for more than its turn.
bool really_waits(const Fiber& fiber) noexcept {
  return waits_for([](const Wait& /*any*/) { return true; }, fiber);
}

}  // namespace

// Every wait that a task ends is in a wait list, and every other has a literal to describe it.
bool waits_for_the_outside(const Fiber& fiber) noexcept {
  return waits_for([](const Wait& wait) { return wait.text_owner() == nullptr; }, fiber);
}

void WaitDetector::begin(WorkerRecord& worker, Fiber& fiber) noexcept {
  if (really_waits(fiber)) return worker.stage().note_suspended(worker);
  try {
    probe_ = new Probe(*this, worker, fiber);
  } catch (const std::bad_alloc&) {
    return worker.stage().note_suspended(worker);
  }
  this_thread.ready.push(*probe_);
}

void WaitDetector::Probe::run() noexcept {
  if (owner != nullptr) {
    if (!really_waits(fiber) && ++looks < looks_between_slices + most_turns_of_work) {
      return looks <= looks_between_slices ? run_after_slice(*this) : this_thread.ready.push(*this);
    }
    owner->probe_ = nullptr;
    worker.stage().note_suspended(worker);
  }
  delete this;
}

}  // namespace leat::detail
