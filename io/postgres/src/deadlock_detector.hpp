#pragma once

// A task that holds a connection may ask the pool for a second one. If every holder does that, none
// ever gives one back, and the server cannot see it.
//
// Where the body of a transaction is what waits, that is known, and the wait that closes the cycle
// fails at once. But a cycle can also lead through a stream, a stage or one of the server's locks.
// Those cannot be followed, so they are recognised by a lack of progress for `max_stall`.

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/fiber.hpp>
#include <leat/runtime/detail/task_context.hpp>
#include <leat/runtime/task.hpp>

namespace leat::detail::postgres {

/// One for each pool. It is safe from any thread.
class DeadlockDetector {
 public:
  class Holder;
  class ServerWait;
  using Holders = std::vector<std::shared_ptr<Holder>>;

  DeadlockDetector(std::size_t connections, Duration max_stall) noexcept
      : connections_(connections), max_stall_(max_stall) {}

  /// Race this against a wait for a connection. It never returns, and fails with
  /// `leat::Errc::misuse` once the wait is taken for a deadlock.
  Task<> watch();

  /// Whether the running task is inside the body of one of this pool's transactions, or answers
  /// such a body's `Stage::call`.
  [[nodiscard]] bool is_inside_transaction() const;
  [[nodiscard]] Duration max_stall() const noexcept { return max_stall_; }

  void note_use() noexcept { last_use_ = now(); }
  void note_return() noexcept { last_use_ = last_return_ = now(); }

 private:
  /// Marks these transactions as blocked, and gives whether all now are.
  bool begin_wait(const Holders& holders) noexcept;
  void end_wait(const Holders& holders) noexcept;
  [[nodiscard]] TimePoint last_progress(bool inside_transaction) const noexcept;

  const std::size_t connections_;
  const Duration max_stall_;
  std::atomic<TimePoint> last_use_{};
  std::atomic<TimePoint> last_return_{};
  std::atomic<std::size_t> server_waits_ = 0;

  std::mutex mutex_;
  /// The holders that have a connection and wait for another.
  std::size_t blocked_ = 0;
};

/// A transaction, which holds a connection while its body runs.
class DeadlockDetector::Holder : public std::enable_shared_from_this<Holder> {
 public:
  explicit Holder(DeadlockDetector& detector) noexcept : detector_(&detector) {}

  Task<> run(Task<> body);
  /// For a body that goes on after its connection has gone back to the pool.
  void note_released() noexcept;

 private:
  friend DeadlockDetector;

  [[nodiscard]] bool is_running() const noexcept { return fiber_ != nullptr; }
  [[nodiscard]] bool waits_for_this_task() const noexcept;
  [[nodiscard]] bool has_called_this_worker() const noexcept;

  DeadlockDetector* const detector_;
  /// The stage's worker that runs the body, if one does.
  const TaskOwner* const owner_ = owner_of(current_context());
  /// The body's, while that runs.
  std::atomic<const Fiber*> fiber_ = nullptr;
  // These two need the detector's mutex.
  std::size_t waits_ = 0;
  bool has_connection_ = true;
};

/// Marks a time in which a connection waits for the server. That counts as use, however long it is.
class DeadlockDetector::ServerWait {
 public:
  explicit ServerWait(DeadlockDetector& detector) noexcept : detector_(detector) {
    ++detector_.server_waits_;
  }
  ServerWait(const ServerWait&) = delete;
  ServerWait& operator=(const ServerWait&) = delete;
  ~ServerWait() {
    detector_.note_use();
    --detector_.server_waits_;
  }

 private:
  DeadlockDetector& detector_;
};

}  // namespace leat::detail::postgres
