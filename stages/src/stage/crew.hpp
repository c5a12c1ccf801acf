#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <string_view>

#include "stage/worker.hpp"

namespace leat::detail {

/// A stage's workers: how many are in each state, and the idle ones of each loop.
/// The stage's lock guards it.
class Crew {
 public:
  /// This loop, or any other.
  enum class Place { here, elsewhere };

  /// Adds a loop for workers to run on. `what` describes an idle worker's wait.
  void add_post(Home& home, Lock& lock, std::string_view what);
  [[nodiscard]] std::size_t posts() const noexcept { return posts_.size(); }

  /// Counts a new worker, at the post that has the fewest.
  void enlist(Worker& worker) noexcept;
  void set_state(Worker& worker, Worker::State state) noexcept;

  /// Parks the running fiber as `worker`.
  void rest(Worker& worker) noexcept;
  /// Wakes an idle worker: one at `place` if there is any, and the one that rested last.
  void wake_one(Place place) noexcept;
  void wake_all() noexcept;

  /// Has the next `count` workers that come to the queue leave.
  void retire(std::size_t count) noexcept;
  /// Keeps up to `count` of those that were to leave, and returns how many.
  std::size_t reprieve(std::size_t count) noexcept;
  /// True if `worker` is one of those that leave.
  bool take_retirement(const Worker& worker) noexcept;

  [[nodiscard]] std::size_t count(Worker::State state) const noexcept {
    return counts_[static_cast<std::size_t>(state)];
  }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t staying() const noexcept { return size_ - std::min(retiring_, size_); }
  [[nodiscard]] std::size_t active() const noexcept { return count(Worker::State::active); }
  [[nodiscard]] std::size_t busy() const noexcept { return active() - blocked; }

  /// The most that were active at once since the last call.
  std::size_t take_peak() noexcept;

  /// Active workers whose handler has had to wait, and those that wait for room in a stage.
  std::size_t suspended = 0;
  std::size_t blocked = 0;
  /// Whether the last load to finish was held up by waiting for room.
  bool recently_blocked = false;

 private:
  struct Post {
    Post(Home& loop, Lock& lock, std::string_view what) noexcept : home(loop), idle(lock, what) {}
    Home& home;
    WaitList<Worker> idle;
    std::size_t workers = 0;
  };

  void wake(Worker& worker) noexcept;

  std::deque<Post> posts_;
  std::array<std::size_t, static_cast<std::size_t>(Worker::State::gone) + 1> counts_{};
  std::size_t size_ = 0;
  std::size_t retiring_ = 0;
  std::size_t peak_ = 0;
};

}  // namespace leat::detail
