#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include <leat/runtime/detail/group.hpp>
#include <leat/runtime/detail/task_context.hpp>
#include <leat/runtime/detail/wait_list.hpp>
#include <leat/runtime/task.hpp>
#include <leat/stages/detail/parcel.hpp>

namespace leat::detail {

/// One worker's place in its stage. It counts as a worker from its construction to its destruction,
/// which accounts for whatever it holds then. As a waiter, it is idle.
class Worker final : public Waiter, public TaskOwner {
 public:
  enum class State : std::uint8_t {
    starting,  ///< Its task has not come to the queue yet.
    coming,    ///< It has been woken, or has yielded, and will look at the queue next.
    idle,
    active,  ///< It holds a load or a parcel.
    gone,
  };

  explicit Worker(StageState& owner);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// The worker whose handler the running code is part of, or null.
  static Worker* current() noexcept;

  /// Cancels the handler of the call that it runs. Only on its own loop, without the lock.
  void interrupt() noexcept;

  StageState& stage;
  std::unique_ptr<Load> load;
  std::unique_ptr<Parcel> parcel;

  // Guarded by the stage's lock.
  State state = State::starting;
  /// Which of the crew's loops it belongs to.
  std::size_t post = 0;
  Home* home = nullptr;
  bool has_load = false;
  /// In an ordered stage: its load's place, and the parcel that it is delivering.
  std::uint64_t ticket = 0;
  Parcel* claimed = nullptr;
  /// When its handler started, less the time that it was blocked, if the load is a sample.
  std::optional<TimePoint> started;
  bool suspended = false;
  /// How many of its injections wait for room, and since when.
  std::size_t blocks = 0;
  TimePoint blocked_since;
  /// For how long its load has been blocked, if that is a sample, and whether that held it up.
  Duration blocked_for{};
  bool was_blocked = false;

  // Its own loop's.
  Group* interruptible = nullptr;
  bool interrupted = false;

 private:
  void withdrawn() noexcept override;
};

/// The life of a worker, as a task for the loop of its post.
Task<> run_worker(std::unique_ptr<Worker> worker);

}  // namespace leat::detail
