#pragma once

// The threads behind `blocking`.
//
// Many quick calls are served best by one thread, and many slow ones need a thread each. Which kind
// they are shows only in whether the queue moves. So while calls wait, one spare thread, the
// watcher, looks at the queue at short intervals. It takes a call that has waited for a whole
// interval, and appoints the next watcher as it does.
//
// Invariant: while the queue has a call, there is a watcher, or a thread that spins for work, or no
// thread can be added and one is running. tests/models/thread_pool.pml checks that.

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <thread>

#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/lock.hpp>

#include "blocking/finished_calls.hpp"
#include "blocking/parker.hpp"
#include "blocking/thread_executor.hpp"
#include "sync/spin.hpp"

namespace leat::detail {

class ThreadPool final : public ThreadExecutor {
 public:
  ThreadPool(std::size_t loops, std::size_t most_threads, Duration idle_time);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  /// All work must have been sent back. Joins the threads.
  ~ThreadPool();

  void submit(ThreadWork& work, ThreadWork::Where where) override;
  bool withdraw(ThreadWork& work) noexcept override;

 private:
  /// The place of a thread. It is in `idle_` or `vacant_`, or in use, and lasts as long as the
  /// pool.
  class Worker : public ListNode {
   public:
    /// Ends the present or the next `sleep_for`.
    void wake() noexcept;
    /// False if the time ran out.
    bool sleep_for(Duration longest) noexcept;

    ThreadParker parker;
    IdleSpin spin;
    /// How many calls it has run since it last found the queue empty.
    std::size_t streak = 0;
    std::thread thread;

   private:
    std::mutex mutex_;
    std::condition_variable changed_;
    bool woken_ = false;
  };

  /// Holds the lock, and afterwards wakes the worker that it was given, if any.
  class Section;

  // These need the lock.
  Worker& start_thread(void (ThreadPool::*body)(Worker&, ThreadWork*), ThreadWork* work);
  Worker* appoint_watcher();
  ThreadWork* take_or_idle(Worker& worker, Section& section) noexcept;

  // These run on the worker's thread.
  void serve_one(Worker& worker, ThreadWork* work) noexcept;
  void serve_queue(Worker& worker, ThreadWork* /*none*/) noexcept;
  ThreadWork* watch_queue(Worker& worker) noexcept;
  ThreadWork* finish_and_take_next(Worker& worker, ThreadWork& done) noexcept;
  void let_calls_gather(std::uint64_t seen) const noexcept;
  bool wait_while_idle(Worker& worker) noexcept;

  const std::size_t most_threads_;
  const Duration idle_time_;

  alignas(64) Lock lock_{Lock::Shared{}};
  List<ThreadWork> queue_;
  /// Atomic only so that a spinning thread can watch it without the lock. That takes the lock
  /// before it acts on a change, so relaxed is enough.
  std::atomic<std::uint64_t> submitted_{0};
  std::uint64_t taken_ = 0;
  /// The calls up to this count have waited for one of the watcher's intervals.
  std::uint64_t overdue_ = 0;
  std::size_t threads_ = 0;
  std::size_t running_ = 0;
  Worker* watcher_ = nullptr;
  bool spinning_ = false;
  bool stopping_ = false;
  List<Worker> idle_;
  List<Worker> vacant_;
  std::deque<Worker> workers_;
  /// By the index of the loop.
  std::deque<FinishedCalls> finished_;
};

}  // namespace leat::detail
