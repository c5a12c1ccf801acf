#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include <leat/runtime/detail/group.hpp>
#include <leat/runtime/detail/task_context.hpp>
#include <leat/stages/detail/worker.hpp>

#include "stage/retries.hpp"
#include "stage/urgency.hpp"
#include "stage/wait_clock.hpp"
#include "tuning/sample.hpp"

namespace leat::detail {

/// What a stage's core knows of one of its workers. As a waiter, that worker is idle.
class WorkerRecord final : public Waiter, public TaskOwner {
 public:
  enum class State : std::uint8_t {
    starting,  ///< It has not come to the queue yet.
    coming,    ///< It has been woken, or has yielded, and will look at the queue next.
    idle,
    active,  ///< It holds inputs or outputs.
    gone,
  };

  WorkerRecord(StageCore& stage, std::unique_ptr<Worker> worker) noexcept;

  /// The worker whose handler the running code is part of, or null.
  static WorkerRecord* current() noexcept {
    return static_cast<WorkerRecord*>(owner_of(current_context()));
  }

  [[nodiscard]] StageCore& stage() const noexcept { return stage_; }
  [[nodiscard]] Worker& worker() const noexcept { return *worker_; }
  /// The loop that it runs on.
  [[nodiscard]] Home& home() const noexcept { return *home_; }
  [[nodiscard]] std::size_t loop() const noexcept { return loop_; }

  /// Cancels the handler of the call that it runs. Only on its own loop, without the lock.
  void interrupt() noexcept {
    // A worker that is stopping still holds its call while its handler is destroyed.
    if (interruptible != nullptr) interruptible->cancel_members();
  }

  // These belong to its own loop.
  const Fiber* fiber = nullptr;
  Group* interruptible = nullptr;
  /// What had become of its inputs before, and those that it has set aside for another attempt.
  Tries tries;
  std::list<RetryChain> postponed;
  /// Whether its last failure is put down to an item, and so says nothing about the backend.
  bool blames_item = false;

  /// Runs while its handler waits for room in a stage, if the stage has a `timeout`.
  WaitClock waits_for_room;

 private:
  friend StageCore;
  friend class Workers;

  /// What it is doing with the inputs that it took last.
  struct Assignment {
    /// How many inputs the handler has yet to be accounted for.
    std::size_t handling = 0;
    /// Whether it has outputs to pass on, and how many inputs are done once it has.
    bool delivering = false;
    std::size_t succeeded = 0;
    /// Its place in the order, in a stage that keeps that.
    std::uint64_t ticket = 0;
    /// When the handler started, if that is measured for the stage's latencies.
    std::optional<TimePoint> started{};
    /// For how long it has waited for room in a stage, and whether that held it up.
    Duration blocked_for{};
    bool held_up = false;
    /// Whether they are far fewer than a burst may have, and no caller waits for any.
    bool is_short_burst = false;
    /// Whether some of the inputs that share its keys and its ticket have yet to be handled.
    bool unfinished = false;
    /// Whether the backend has said that it is overloaded, and the longest delay that it named.
    bool overloaded = false;
    bool is_probe = false;
    Duration delay{};
    /// The weight of its outputs.
    std::size_t bytes = 0;
  };

  void withdrawn() noexcept override;

  StageCore& stage_;
  std::unique_ptr<Worker> worker_;
  std::list<WorkerRecord>::iterator position_;
  std::size_t loop_ = 0;
  Home* home_ = nullptr;

  // Guarded by the stage's lock.
  State state_ = State::starting;
  Assignment assignment_;
  /// The chain that its inputs came from, if they are a retry.
  RetryChain* chain_ = nullptr;
  /// The handler's start, if the tuner has been told of it.
  std::optional<Sample> sample_;
  bool suspended_ = false;
  Urgency last_wake_ = Urgency::at_once;
  /// Whether its wait for room was ended because that was part of a cycle.
  bool in_cycle_ = false;
  /// How many of its injections wait for room, and since when.
  std::size_t blocks_ = 0;
  TimePoint blocked_since_;
};

/// A stage's workers: how many are in each state, and the idle ones of each loop.
/// The stage's lock guards it.
class Workers {
 public:
  using State = WorkerRecord::State;
  enum class Place { this_loop, another_loop };

  /// `title` is "stage 'name'".
  Workers(Lock& lock, const std::string& title)
      : lock_(lock), waits_for_item_("an item, as a worker of " + title) {}

  void add_loop(Home& home) { loops_.emplace_back(home, lock_, waits_for_item_); }
  [[nodiscard]] std::size_t loops() const noexcept { return loops_.size(); }

  /// Takes over the one worker in `fresh`, for the loop that has the fewest.
  WorkerRecord& add(std::list<WorkerRecord>& fresh) noexcept;
  /// Moves the record of one that is gone to `removed`.
  void remove(WorkerRecord& worker, std::list<WorkerRecord>& removed) noexcept;
  [[nodiscard]] std::list<WorkerRecord>& all() noexcept { return all_; }

  void set_state(WorkerRecord& worker, State state) noexcept;
  /// Parks the running fiber as `worker`.
  void rest(WorkerRecord& worker) noexcept;
  /// Wakes the idle worker that rested last, at `place` if there is any there.
  void wake_one(Place place, Urgency urgency = Urgency::at_once) noexcept;

  /// Has all but `count` leave, as they come to the queue.
  void keep(std::size_t count) noexcept;
  /// True if `worker` is one of those that leave.
  bool take_retirement(const WorkerRecord& worker) noexcept;

  /// Whether the worker's handler has had to wait for something.
  void set_suspended(WorkerRecord& worker, bool suspended) noexcept;
  /// Counts one of the worker's waits for room. True if it is the first, or was the last.
  bool block(WorkerRecord& worker) noexcept;
  bool unblock(WorkerRecord& worker) noexcept;

  [[nodiscard]] std::size_t count(State state) const noexcept {
    return counts_[static_cast<std::size_t>(state)];
  }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t retiring() const noexcept { return std::min(retiring_, size_); }
  [[nodiscard]] std::size_t staying() const noexcept { return size_ - retiring(); }
  [[nodiscard]] std::size_t active() const noexcept { return count(State::active); }
  [[nodiscard]] std::size_t suspended() const noexcept { return suspended_; }
  [[nodiscard]] std::size_t blocked() const noexcept { return blocked_; }

  /// The most that were active at once since the last call.
  std::size_t take_peak() noexcept { return std::exchange(peak_, active()); }

 private:
  struct LoopWorkers {
    LoopWorkers(Home& loop, Lock& lock, std::string_view what) noexcept
        : home(loop), idle(lock, what) {}
    Home& home;
    WaitList<WorkerRecord> idle;
    std::size_t size = 0;
  };

  void wake(WorkerRecord& worker, Urgency urgency = Urgency::at_once) noexcept;

  Lock& lock_;
  const std::string waits_for_item_;
  std::list<WorkerRecord> all_;
  std::deque<LoopWorkers> loops_;
  std::array<std::size_t, static_cast<std::size_t>(State::gone) + 1> counts_{};
  std::size_t size_ = 0;
  std::size_t retiring_ = 0;
  std::size_t suspended_ = 0;
  std::size_t blocked_ = 0;
  std::size_t peak_ = 0;
};

}  // namespace leat::detail
