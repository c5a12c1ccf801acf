#include "synchronous_run.hpp"

#include <leat/runtime/detail/group.hpp>

#include "drivers/io_driver.hpp"

namespace leat::detail {
namespace {

/// The fibers that `fiber` waits for, if it does.
Group* children_of(Fiber& fiber) noexcept {
  // What a fiber on another loop waits for is not this thread's to read.
  return fiber.is_local() && fiber.wait() != nullptr ? fiber.wait()->as_group() : nullptr;
}

bool is_within(const Job& job, Fiber& fiber) noexcept {
  if (&job == &fiber) return true;
  if (job.step == Job::Step::start) {
    return is_within(static_cast<const Fiber&>(job).group()->parent(), fiber);
  }
  Group* children = children_of(fiber);
  if (children == nullptr) return false;
  for (Fiber& child : children->members()) {
    if (is_within(job, child)) return true;
  }
  return false;
}

void take_back_requests(Fiber& fiber) noexcept {
  if (Group* children = children_of(fiber)) {
    for (Fiber& child : children->members()) take_back_requests(child);
  } else if (Request* request = Request::awaited_by(fiber)) {
    request->take_back();
  }
}

}  // namespace

SynchronousRun::SynchronousRun(Fiber& fiber) noexcept : fiber_(fiber) {
  this_thread.ready = {};
  this_thread.unwinding = false;
  this_thread.failing = false;
  if (IoDriver* driver = IoDriver::here())
    was_synchronous_ = std::exchange(driver->is_synchronous, true);
}

SynchronousRun::~SynchronousRun() {
  if (IoDriver* driver = IoDriver::here()) driver->is_synchronous = was_synchronous_;
  while (Job* job = this_thread.ready.pop()) saved_.ready.push(*job);
  this_thread = saved_;
  // What ran meanwhile may have cancelled the fiber that goes on now.
  this_thread.budget = 0;
}

void SynchronousRun::run(const bool& done) noexcept {
  run_ready();
  if (!done) {
    take_back_requests(fiber_);
    run_ready();
  }
  // Last, and only if it can help, since it walks the whole queue.
  if (!done && (fiber_.wait() == nullptr || fiber_.wait()->as_group() != nullptr)) {
    this_thread.ready = std::exchange(saved_.ready, {});
    run_ready();
  }
}

void SynchronousRun::run_ready() noexcept {
  // A stream may retry by yielding, and so be ready for ever.
  int turns_left = 1024;
  while (Job* job = this_thread.ready.pop()) {
    if (turns_left > 0 && is_within(*job, fiber_)) {
      --turns_left;
      run_job(*job);
    } else {
      saved_.ready.push(*job);
    }
  }
}

}  // namespace leat::detail
