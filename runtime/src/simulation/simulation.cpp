#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <leat/runtime/detail/group.hpp>
#include <leat/runtime/simulate.hpp>

#include "diagnostics/outline.hpp"
#include "diagnostics/task_tree.hpp"
#include "loop/loop.hpp"
#include "simulation/simulated_threads.hpp"

namespace leat::detail {
namespace {

/// Not zero, so that a time a little before the start is still a valid one.
constexpr TimePoint start_of_time{std::chrono::hours(24)};

// Computing takes no virtual time, so a task that spins until a timer fires would spin for ever.
// After this many operations without a pause the clock jumps all the same: late the first time, so
// that a long computation is not mistaken for that, and promptly from then on.
constexpr std::int64_t operations_before_first_jump = 20'000'000;
constexpr std::int64_t operations_between_jumps = 20'000;

/// How many jobs make a turn, when the loop always has more.
constexpr std::uint64_t jobs_in_a_turn = 64;

/// How long a real thread is given to set a promise, before the wait counts as a deadlock.
constexpr std::chrono::seconds patience_with_threads{2};

/// Does no I/O. It only lets the simulation wait for a real thread.
class IdleDriver final : public Driver {
 public:
  void poll(std::optional<Duration> patience) noexcept override {
    const TimePoint limit =
        Delay(patience.value_or(Duration::max())).after(std::chrono::steady_clock::now());
    std::unique_lock guard(mutex_);
    changed_.wait_until(guard, limit, [&] { return std::exchange(woken_, false); });
  }

  void wake() noexcept override {
    const std::lock_guard guard(mutex_);
    woken_ = true;
    changed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
};

class Simulation {
 public:
  Simulation(const SimulateOptions& options, MainFiber& main) : main_(main) {
    if (options.seed) random_.emplace(*options.seed);
    cluster_.threads = &threads_;
    loop_.virtual_time = start_of_time;
    loop_.timers.advance(start_of_time);
  }

  void run() {
    {
      const Loop::Entered entered(loop_, driver_);
      main_.launch();
      while (!main_.ended() || !loop_.shuffled.empty() || driver_.has_stragglers()) step();
    }
    if (!deadlock_.empty()) fail(Errc::deadlock, deadlock_);
  }

 private:
  void step() {
    loop_.collect_posts();
    loop_.unstarted.allow_starts(starts_in_a_job());
    if (Job* job = next_job()) {
      this_thread.budget = full_budget;
      run_job(*job);
      this_thread.fiber = nullptr;
      patience_ -= 1 + full_budget - std::max(this_thread.budget, 0);
      if (++jobs_run_ % jobs_in_a_turn == 0) end_busy_turn();
    } else if (!loop_.deferred.empty()) {
      loop_.run_deferred();
    } else {
      patience_ = operations_before_first_jump;
      if (!jump_to_next_timer()) wait_or_give_up();
    }
  }

  /// How many tasks from `spawn_anywhere` the next job may start inside itself.
  int starts_in_a_job() { return random_ && (*random_)() % 2 == 0 ? 0 : full_budget; }

  Job* next_job() {
    if (!random_) return this_thread.ready.pop();
    loop_.unstarted.schedule_all();
    std::vector<Job*>& shuffled = loop_.shuffled;
    while (Job* job = this_thread.ready.pop()) shuffled.push_back(job);
    if (shuffled.empty()) return nullptr;
    // Not a standard distribution, whose results differ between libraries.
    std::swap(shuffled[(*random_)() % shuffled.size()], shuffled.back());
    Job* job = shuffled.back();
    shuffled.pop_back();
    return job;
  }

  void end_busy_turn() {
    loop_.run_deferred();
    loop_.unstarted.tick();
    loop_.timers.advance(*loop_.virtual_time);
    if (patience_ > 0) return;
    patience_ = operations_between_jumps;
    jump_to_next_timer();
  }

  bool jump_to_next_timer() {
    const std::optional<TimePoint> event = loop_.timers.next_event();
    if (!event) return false;
    loop_.virtual_time = event;
    loop_.timers.advance(*event);
    return true;
  }

  /// False if no other thread has posted anything, and none is expected to.
  bool wait_for_threads(const std::vector<TreeEntry>& tree) {
    Wait::EndedBy farthest = Wait::EndedBy::task;
    for (const TreeEntry& each : tree) {
      if (const Wait* wait = each.fiber->wait()) farthest = std::max(farthest, wait->ended_by());
    }
    if (farthest == Wait::EndedBy::task) return false;

    const auto limit = std::chrono::steady_clock::now() + patience_with_threads;
    while (std::chrono::steady_clock::now() < limit) {
      if (!loop_.inbox.begin_sleep()) return true;
      driver_.poll(patience_with_threads);
      loop_.inbox.end_sleep();
    }
    return farthest == Wait::EndedBy::other_thread || !loop_.inbox.empty();
  }

  void wait_or_give_up() {
    const std::vector<TreeEntry> tree = task_tree(main_);
    if (wait_for_threads(tree)) return;
    if (deadlock_.empty()) {
      deadlock_ = "every task waits, and no timer is set:\n" + describe_tasks(tree) + "simulate";
      main_.cancel();
    } else {
      // What is still stuck is under a shield.
      for (const TreeEntry& each : tree) each.fiber->cancel();
    }
  }

  Loop& add_loop() { return *cluster_.loops.emplace_back(std::make_unique<Loop>(cluster_, 0, 0)); }

  Cluster cluster_;
  MainFiber& main_;
  Loop& loop_ = add_loop();
  IdleDriver driver_;
  SimulatedThreads threads_{[this] { step(); }};
  std::optional<std::mt19937_64> random_;
  std::uint64_t jobs_run_ = 0;
  std::int64_t patience_ = operations_before_first_jump;
  std::string deadlock_;
};

}  // namespace

void run_simulation(const SimulateOptions& options, MainFiber& main) {
  refuse_on_loop_thread("leat::simulate");
  Simulation(options, main).run();
}

}  // namespace leat::detail
