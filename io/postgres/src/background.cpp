#include "background.hpp"

#include <poll.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

#include <leat/runtime/detail/signal_mask.hpp>

namespace leat::detail::postgres {
namespace {

/// Counts the threads, so that a query which is cancelled just before `exit` still stops.
class Threads {
 public:
  static Threads& instance() {
    // Never destroyed, since a thread may outlast the wait.
    static auto* const threads = new Threads;
    return *threads;
  }

  void start(std::function<void()> work) {
    const std::lock_guard guard(mutex_);
    const SignalsBlocked for_the_thread;
    std::thread([this, work = std::move(work)]() mutable {
      std::exchange(work, nullptr)();
      leave();
    }).detach();
    ++running_;
  }

 private:
  Threads() { wait_at_exit(); }

  static void wait_at_exit() noexcept {
    std::atexit([] {
      Threads& threads = instance();
      std::unique_lock lock(threads.mutex_);
      threads.none_left_.wait_for(lock, std::exchange(threads.patience_, {}),
                                  [&] { return threads.running_ == 0; });
    });
  }

  void leave() noexcept {
    const std::lock_guard guard(mutex_);
    // The first connection has OpenSSL register its clean-up, and what comes later runs earlier.
    if (!std::exchange(one_has_ended_, true)) wait_at_exit();
    if (--running_ == 0) none_left_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable none_left_;
  std::size_t running_ = 0;
  bool one_has_ended_ = false;
  Duration patience_ = std::chrono::seconds(1);
};

}  // namespace

void run_in_background(std::function<void()> work) {
  Threads::instance().start(std::move(work));
}

bool block_until_ready(int fd, short events, TimePoint deadline) noexcept {
  pollfd socket{.fd = fd, .events = events, .revents = 0};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now());
  return poll(&socket, 1, static_cast<int>(std::max<std::int64_t>(left.count(), 0))) > 0;
}

}  // namespace leat::detail::postgres
