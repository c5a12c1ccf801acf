#include <sched.h>

#include <future>
#include <thread>

#include <fmt/format.h>

#include <leat/runtime/detail/main_task.hpp>

#include "blocking/thread_pool.hpp"
#include "diagnostics/watchdog.hpp"
#include "loop/loop.hpp"
#include "loop/scheduler.hpp"
#include "system/affinity.hpp"

namespace leat::detail {
namespace {

/// Ticks of 66 µs: about the slack that the kernel gives its own timers.
constexpr unsigned tick_bits = 16;

constexpr std::size_t most_loops = 1024;

/// A loop on a thread of its own. Destroying this stops it and joins the thread.
class BackgroundLoop {
 public:
  /// Returns once the loop has its driver, or throws why it has none.
  BackgroundLoop(Loop& loop, const ClusterOptions& options, int first_core) : loop_(loop) {
    std::future<void> started = started_.get_future();
    try {
      thread_ = std::jthread([this, &options, first_core] {
        // Two loops that begin on one core take turns there for milliseconds, while others idle.
        move_to_core_after(first_core, loop_.index);
        run(options);
      });
    } catch (const std::system_error& error) {
      fail(error.code(), "start a thread for a loop");
    }
    started.get();
  }

  BackgroundLoop(const BackgroundLoop&) = delete;
  BackgroundLoop& operator=(const BackgroundLoop&) = delete;
  ~BackgroundLoop() { loop_.post(stop_); }

 private:
  struct Stop final : MainFiber {
    void run() noexcept override { end(Ending::finished); }
  };

  void run(const ClusterOptions& options) {
    std::unique_ptr<Driver> driver;
    try {
      driver = options.make_driver();
    } catch (...) {
      started_.set_exception(std::current_exception());
      return;
    }
    const Loop::Entered entered(loop_, *driver);
    started_.set_value();
    Scheduler(loop_).run_until_ended(stop_);
  }

  Loop& loop_;
  Stop stop_;
  std::promise<void> started_;
  // Last, so that it is joined before the rest is destroyed.
  std::jthread thread_;
};

}  // namespace

void run_cluster(const ClusterOptions& options, MainFiber& main) {
  refuse_on_loop_thread("leat::run");
  if (options.loops == 0 || options.loops > most_loops) {
    fail(Errc::misuse,
         fmt::format("threads is {}, but must be from 1 to {}", options.loops, most_loops));
  }
  if (options.blocking_threads == 0) fail(Errc::misuse, "the blocking pool needs a thread");

  Cluster cluster;
  for (std::size_t index = 0; index < options.loops; ++index) {
    cluster.loops.push_back(std::make_unique<Loop>(cluster, index, tick_bits));
  }
  ThreadPool pool(options.loops, options.blocking_threads, options.blocking_idle_time);
  cluster.threads = &pool;

  const std::unique_ptr<Driver> driver = options.make_driver();
  const Loop::Entered entered(*cluster.loops.front(), *driver);

  const int first_core = sched_getcpu();
  std::vector<std::unique_ptr<BackgroundLoop>> others;
  for (std::size_t index = 1; index < options.loops; ++index) {
    others.push_back(std::make_unique<BackgroundLoop>(*cluster.loops[index], options, first_core));
  }
  // The kernel tends to wake a thread on the core of the one that it has waited for.
  if (!others.empty() && sched_getcpu() != first_core) move_to_core_after(first_core, 0);

  const Watchdog watchdog(cluster, options.stall_threshold);
  main.launch();
  Scheduler(*cluster.loops.front()).run_until_ended(main);
}

}  // namespace leat::detail
