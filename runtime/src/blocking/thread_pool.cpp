#include "blocking/thread_pool.hpp"

#include <memory>
#include <optional>
#include <system_error>
#include <utility>

#include "loop/loop.hpp"

namespace leat::detail {
namespace {

constexpr std::chrono::microseconds watch_interval{50};

}  // namespace

void ThreadPool::Worker::wake() noexcept {
  {
    const std::lock_guard guard(mutex_);
    woken_ = true;
  }
  changed_.notify_one();
}

bool ThreadPool::Worker::sleep_for(Duration longest) noexcept {
  std::unique_lock guard(mutex_);
  changed_.wait_until(guard, Delay(longest).after(std::chrono::steady_clock::now()),
                      [&] { return woken_; });
  return std::exchange(woken_, false);
}

// A thread that is woken under the lock would wake up only to wait for it.
class ThreadPool::Section {
 public:
  explicit Section(Lock& lock) noexcept : guard_(lock) {}

  /// `worker` may be null.
  void wake_afterwards(Worker* worker) noexcept { wake_.reset(worker); }

 private:
  struct Wake {
    void operator()(Worker* worker) const noexcept { worker->wake(); }
  };

  // First, so that it is destroyed once the lock has been released.
  std::unique_ptr<Worker, Wake> wake_;
  Guard guard_;
};

ThreadPool::ThreadPool(std::size_t loops, std::size_t most_threads, Duration idle_time)
    : most_threads_(most_threads), idle_time_(idle_time) {
  while (finished_.size() < loops) finished_.emplace_back(lock_);
}

ThreadPool::~ThreadPool() {
  {
    const Guard guard(lock_);
    stopping_ = true;
  }
  for (Worker& worker : workers_) worker.wake();
  for (Worker& worker : workers_) {
    if (worker.thread.joinable()) worker.thread.join();
  }
}

void ThreadPool::submit(ThreadWork& work, ThreadWork::Where where) {
  Section section(lock_);
  if (where == ThreadWork::Where::own_thread) {
    work.runner = &start_thread(&ThreadPool::serve_one, &work).parker;
    return;
  }
  if (!spinning_) {
    if (watcher_ == nullptr) {
      section.wake_afterwards(appoint_watcher());
    } else if (running_ == 0 && queue_.empty()) {
      section.wake_afterwards(watcher_);
    }
  }
  queue_.push_back(work);
  submitted_.store(submitted_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

bool ThreadPool::withdraw(ThreadWork& work) noexcept {
  const Guard guard(lock_);
  if (work.linked()) {
    work.unlink();
    ++taken_;
    return true;
  }
  if (work.runner != nullptr) work.runner->interrupt();
  return false;
}

ThreadPool::Worker& ThreadPool::start_thread(void (ThreadPool::*body)(Worker&, ThreadWork*),
                                             ThreadWork* work) {
  if (vacant_.empty()) vacant_.push_back(workers_.emplace_back());
  Worker& worker = vacant_.front();
  // The thread that left this place needs the lock no more.
  if (worker.thread.joinable()) worker.thread.join();
  worker.parker.clear_interrupt();
  try {
    worker.thread = std::thread(body, this, std::ref(worker), work);
  } catch (const std::system_error& error) {
    fail(error.code(), "start a thread for a blocking function");
  }
  worker.unlink();
  return worker;
}

/// Returns the watcher if it must be woken. Throws only if the pool has no thread at all.
ThreadPool::Worker* ThreadPool::appoint_watcher() {
  if (!idle_.empty()) {
    // The one that has idled least, so that the others can reach their time and end.
    watcher_ = &idle_.back();
    watcher_->unlink();
    return watcher_;
  }
  if (threads_ == most_threads_) return nullptr;
  try {
    watcher_ = &start_thread(&ThreadPool::serve_queue, nullptr);
    ++threads_;
  } catch (const std::exception&) {
    // The threads that there are will get to it.
    if (threads_ == 0) throw;
  }
  return nullptr;
}

ThreadWork* ThreadPool::take_or_idle(Worker& worker, Section& section) noexcept {
  if (queue_.empty()) {
    idle_.push_back(worker);
    return nullptr;
  }
  ThreadWork& work = queue_.pop_front();
  ++taken_;
  ++running_;
  worker.parker.clear_interrupt();
  work.runner = &worker.parker;
  if (!queue_.empty() && watcher_ == nullptr) section.wake_afterwards(appoint_watcher());
  return &work;
}

void ThreadPool::serve_one(Worker& worker, ThreadWork* work) noexcept {
  Parker::current = &worker.parker;
  work->execute();
  {
    const Guard guard(lock_);
    work->runner = nullptr;
    vacant_.push_back(worker);
  }
  work->home().post(*work);
}

void ThreadPool::serve_queue(Worker& worker, ThreadWork* /*none*/) noexcept {
  Parker::current = &worker.parker;
  do {
    for (ThreadWork* work = watch_queue(worker); work != nullptr;
         work = finish_and_take_next(worker, *work)) {
      work->execute();
    }
  } while (wait_while_idle(worker));
}

/// Returns a call to run, or null when there is no more need of a watcher.
ThreadWork* ThreadPool::watch_queue(Worker& worker) noexcept {
  std::optional<std::uint64_t> before_sleep;
  while (true) {
    std::uint64_t submitted = 0;
    {
      Section section(lock_);
      submitted = submitted_.load(std::memory_order_relaxed);
      if (before_sleep) overdue_ = *before_sleep;
      const bool needed = !queue_.empty() && (taken_ < overdue_ || (running_ == 0 && !spinning_));
      // While calls keep coming it stays, since appointing it again would cost a system call.
      const bool quiet = queue_.empty() && (before_sleep == submitted || stopping_);
      if (needed || quiet) {
        watcher_ = nullptr;
        return take_or_idle(worker, section);
      }
    }
    before_sleep = worker.sleep_for(watch_interval) ? std::nullopt : std::optional(submitted);
  }
}

ThreadWork* ThreadPool::finish_and_take_next(Worker& worker, ThreadWork& done) noexcept {
  Loop& loop = static_cast<Loop&>(done.home());
  Job* news = nullptr;
  ThreadWork* next = nullptr;
  std::optional<std::uint64_t> seen;
  {
    Section section(lock_);
    done.runner = nullptr;
    --running_;
    news = finished_[loop.index].add(done);
    if (queue_.empty() && !spinning_) {
      spinning_ = true;
      seen = submitted_.load(std::memory_order_relaxed);
    } else {
      next = take_or_idle(worker, section);
    }
  }
  if (news != nullptr) loop.post(*news);
  ++worker.streak;
  if (!seen) return next;

  if (std::exchange(worker.streak, 0) > 1) let_calls_gather(*seen);
  worker.spin.wait([&] { return submitted_.load(std::memory_order_relaxed) != *seen; }, [] {});
  Section section(lock_);
  spinning_ = false;
  return take_or_idle(worker, section);
}

/// Waits for some microseconds at most, until a burst of calls has come and ended. Taking each as
/// it came, a thread would contend for the lock with the loop that is still submitting.
void ThreadPool::let_calls_gather(std::uint64_t seen) const noexcept {
  constexpr int most_looks = 10;
  constexpr std::chrono::nanoseconds between_looks{500};
  std::uint64_t latest = seen;
  for (int look = 0; look < most_looks; ++look) {
    spin_for(between_looks);
    const std::uint64_t before = std::exchange(latest, submitted_.load(std::memory_order_relaxed));
    if (latest == before && latest != seen) return;
  }
}

/// Waits among the idle threads. True once it is made the watcher, and false if it should end.
bool ThreadPool::wait_while_idle(Worker& worker) noexcept {
  bool idled_too_long = false;
  while (true) {
    {
      const Guard guard(lock_);
      if (watcher_ == &worker) return true;
      if (stopping_ || idled_too_long) {
        worker.unlink();
        vacant_.push_back(worker);
        --threads_;
        return false;
      }
    }
    idled_too_long = !worker.sleep_for(idle_time_);
  }
}

}  // namespace leat::detail
