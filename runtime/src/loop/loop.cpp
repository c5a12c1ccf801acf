#include "loop/loop.hpp"

#include <numeric>

#include <fmt/format.h>

#include <leat/runtime/detail/main_task.hpp>
#include <leat/runtime/loops.hpp>
#include <leat/runtime/simulate.hpp>

#include "blocking/parker.hpp"
#include "system/thread_stack.hpp"

namespace leat::detail {
namespace {

Loop& loop_for(std::string_view call) {
  Loop* loop = Loop::here();
  if (loop == nullptr) fail(Errc::misuse, fmt::format("{} on a thread that runs no loop", call));
  return *loop;
}

}  // namespace

Loop::Entered::Entered(Loop& loop, Driver& driver) noexcept
    : loop_(loop), parker_before_(std::exchange(Parker::current, nullptr)) {
  loop.driver = &driver;
  loop.inbox.open(driver);
  this_thread.home = &loop;
  this_thread.unstarted = &loop.unstarted;
  // The rest is for the plain functions that the innermost task calls.
  const std::uintptr_t position = stack_position();
  this_thread.stack_limit = position - stack_left_below(position) / 4;
  allow_owning_locks();
  open_free_lists();
  loop.activity.open();
  LoopRegistry::instance().add(loop.listing);
}

Loop::Entered::~Entered() {
  LoopRegistry::instance().remove(loop_.listing);
  // Every task has ended, but a message that releases something may be left.
  while (loop_.collect_posts() || !this_thread.ready.empty() || !loop_.deferred.empty()) {
    while (Job* job = this_thread.ready.pop()) run_job(*job);
    this_thread.fiber = nullptr;
    loop_.run_deferred();
  }
  loop_.inbox.close();
  loop_.trimmer.disarm();
  close_free_lists();
  this_thread.home = nullptr;
  this_thread.unstarted = nullptr;
  this_thread.stack_limit = 0;
  this_thread.fiber = nullptr;
  Parker::current = parker_before_;
}

bool Loop::collect_posts() noexcept {
  if (inbox.empty()) return false;
  inbox.move_to(this_thread.ready);
  return true;
}

void Loop::run_deferred() noexcept {
  JobQueue jobs = std::exchange(deferred, {});
  while (Job* job = jobs.pop()) {
    job->run();
    this_thread.fiber = nullptr;
  }
}

void MainFiber::launch() noexcept {
  Loop::here()->main = this;
  set_environment(this_thread.home->root_environment());
  this_thread.ready.push(*this);
}

void refuse_on_loop_thread(std::string_view call) {
  if (Loop::here() == nullptr) return;
  fail(Errc::misuse,
       fmt::format("{} on a loop thread would stop all its tasks (use co_await instead)", call));
}

bool is_simulated() noexcept {
  const Loop* loop = Loop::here();
  return loop != nullptr && loop->virtual_time;
}

Driver* this_driver() noexcept {
  const Loop* loop = Loop::here();
  return loop == nullptr || loop->virtual_time ? nullptr : loop->driver;
}

void add_straggler(Straggler& straggler) noexcept {
  Loop::here()->driver->stragglers.push_back(straggler);
}

void defer(Job& job) noexcept {
  Loop::here()->deferred.push(job);
}

void run_after_slice(Job& job) noexcept {
  Loop& loop = *Loop::here();
  // A simulation has no slices.
  (loop.slice_began ? loop.after_slice : this_thread.ready).push(job);
}

void schedule_after_slice(Fiber& fiber) noexcept {
  fiber.unpark();
  fiber.step = Job::Step::resume;
  run_after_slice(fiber);
}

Home& loop_at(Home& member, std::size_t index) {
  const auto& loops = static_cast<Loop&>(member).cluster.loops;
  if (index >= loops.size()) {
    fail(Errc::misuse,
         fmt::format("there is no loop {}: the runtime has {} (see RunOptions::threads)", index,
                     loops.size()));
  }
  return *loops[index];
}

std::vector<std::size_t> loop_indices() {
  std::vector<std::size_t> indices(loop_count());
  std::iota(indices.begin(), indices.end(), std::size_t{0});
  return indices;
}

}  // namespace leat::detail

std::size_t leat::loop_index() {
  return detail::loop_for("loop_index").index;
}

std::size_t leat::loop_count() {
  return detail::loop_for("loop_count").cluster.loops.size();
}
