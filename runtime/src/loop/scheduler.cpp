#include "loop/scheduler.hpp"

#include <algorithm>

namespace leat::detail {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A loop that always has work still polls this often. It is the most that being busy adds to the
/// latency of I/O, as long as no single job takes longer.
constexpr Duration poll_interval = 100us;

/// How many unstarted tasks a slice may start for each of its jobs. Stopping costs them more than
/// it does a job, since the tasks that were starting them must all be suspended.
constexpr int starts_for_a_job = 2;

}  // namespace

void Scheduler::run_until_ended(const MainFiber& main) noexcept {
  while (true) {
    run_slice();
    while (Job* job = loop_.after_slice.pop()) this_thread.ready.push(*job);
    loop_.activity.count_turn();
    is_ending_ = main.ended();
    if (is_ending_ && !loop_.driver->has_stragglers()) return;

    const TimePoint started = std::exchange(time_, Clock::now());
    adapt_slice(time_ - started);
    loop_.unstarted.allow_starts(starts_for_a_job * slice_);
    loop_.unstarted.calm_down(time_);
    loop_.timers.advance(time_);
    has_partner_ |= loop_.collect_posts();

    if (this_thread.ready.empty()) {
      wait_for_work();
    } else if (time_ - last_poll_ >= poll_interval) {
      poll_while_busy();
    }
  }
}

// Where this loop lies in its cache lines moves the cost of a switch by several percent.
[[gnu::noinline, gnu::aligned(64)]] void Scheduler::run_slice() noexcept {
  loop_.slice_began = time_;
  loop_.sleeps_in_a_row = 0;
  for (int left = slice_; left != 0; --left) {
    Job* const job = this_thread.ready.pop();
    if (job == nullptr) [[unlikely]] {
      break;
    }
    run_job(*job);
  }
  this_thread.fiber = nullptr;
}

// Reading the clock costs as much as several quick jobs, but a long run of slow jobs would make
// timers late.
void Scheduler::adapt_slice(Duration took) noexcept {
  if (took > poll_interval) {
    slice_ = std::max(1, static_cast<int>(slice_ * poll_interval / took));
  } else if (took < poll_interval / 2 && slice_ < longest_slice) {
    slice_ = std::min(2 * slice_, longest_slice);
  }
}

void Scheduler::poll_while_busy() noexcept {
  loop_.run_deferred();
  loop_.driver->poll(Duration::zero());
  last_poll_ = time_;
  loop_.unstarted.tick();
}

void Scheduler::wait_for_work() noexcept {
  if (!loop_.deferred.empty()) {
    loop_.run_deferred();
    time_ = Clock::now();
  }
  const bool found_work = !this_thread.ready.empty() || !loop_.deferred.empty() ||
                          take_unstarted(Look::quick) || (has_partner_ && spin_for_work());
  if (!found_work) {
    loop_.activity.begin_idle(time_);
    sleep();
    last_poll_ = time_ = Clock::now();
    loop_.activity.end_idle(time_);
    loop_.timers.advance(time_);
  } else if (time_ - last_poll_ >= poll_interval) {
    poll_while_busy();
  }
  has_partner_ |= loop_.collect_posts();
}

bool Scheduler::spin_for_work() noexcept {
  return spin_.wait(
      [&] {
        return !loop_.inbox.empty() || !this_thread.ready.empty() || take_unstarted(Look::quick);
      },
      [&] {
        loop_.driver->poll(Duration::zero());
        last_poll_ = time_ = Clock::now();
        loop_.timers.advance(time_);
      });
}

void Scheduler::sleep() noexcept {
  has_partner_ = false;
  std::optional<Duration> patience;
  if (const auto event = loop_.timers.next_event()) {
    patience = std::max(*event - time_, Duration::zero());
  }
  // The last straggler may have left since the loop looked, and then nothing would wake it.
  const bool is_over = is_ending_ && loop_.driver->stragglers.empty();
  if (is_over || !this_thread.ready.empty() || !loop_.inbox.begin_sleep()) {
    loop_.driver->poll(Duration::zero());
    return;
  }

  if (loop_.cluster.loops.size() == 1) {
    loop_.driver->poll(patience);
  } else {
    // This must come before the last look: see `UnstartedQueue::announce`.
    loop_.cluster.sleepers.fetch_add(1, std::memory_order_seq_cst);
    loop_.driver->poll(take_unstarted(Look::certain) ? Duration::zero() : patience);
    loop_.cluster.sleepers.fetch_sub(1, std::memory_order_relaxed);
  }
  loop_.inbox.end_sleep();
}

bool Scheduler::take_unstarted(Look look) noexcept {
  const auto& loops = loop_.cluster.loops;
  for (std::size_t distance = 1; distance < loops.size(); ++distance) {
    UnstartedQueue& queue = loops[(loop_.index + distance) % loops.size()]->unstarted;
    if (look == Look::quick && queue.looks_empty()) continue;
    if (Job* task = queue.steal(loop_)) {
      this_thread.ready.push(*task);
      has_partner_ = true;
      return true;
    }
  }
  return false;
}

}  // namespace leat::detail
