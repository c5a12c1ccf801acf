#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include <leat/runtime/detail/fiber.hpp>

namespace leat::detail {

/// Stands in for a task while plain code waits in a `blocking_` call. It has no frames.
class BlockedCall final : public Fiber {
 public:
  /// `client` is the fiber that waits for the code, if one does.
  BlockedCall(Home& home, const Fiber* client) noexcept
      : Fiber(client != nullptr ? client->group() : nullptr) {
    move_to(&home);
  }

  [[nodiscard]] bool ended() const noexcept { return ended_; }
  [[nodiscard]] bool withdrawn() const noexcept { return withdrawn_; }

  /// Queues `job` on the loop when the call ends.
  void then(Job& job) noexcept { then_ = &job; }

 private:
  void run() noexcept override {}

  void end(Ending ending) noexcept override {
    ended_ = true;
    withdrawn_ = ending == Ending::unwound;
    if (then_ != nullptr) this_thread.ready.push(*then_);
  }

  Job* then_ = nullptr;
  bool ended_ = false;
  bool withdrawn_ = false;
};

/// How the code on a thread waits in a `blocking_` call, and how that is interrupted.
class Parker {
 public:
  /// Where the call is woken.
  virtual Home& home() noexcept = 0;
  /// Returns once `call` has finished, or has been withdrawn because of an interrupt.
  virtual void wait(BlockedCall& call) noexcept = 0;
  /// Fails the present call, if that has taken no effect, and all later ones.
  virtual void interrupt() noexcept = 0;
  [[nodiscard]] virtual bool interrupted() const noexcept = 0;

  /// The parker of the `blocking` function that this thread is in, or null.
  static inline thread_local Parker* current = nullptr;
  /// The fiber that waits for that function.
  const Fiber* client = nullptr;

 protected:
  ~Parker() = default;
};

/// tests/models/parker.pml is a model of this.
class ThreadParker final : public Parker, Home {
 public:
  Home& home() noexcept override { return *this; }
  void wait(BlockedCall& call) noexcept override;
  void interrupt() noexcept override;
  [[nodiscard]] bool interrupted() const noexcept override {
    return interrupted_.load(std::memory_order_relaxed);
  }
  void clear_interrupt() noexcept { interrupted_.store(false, std::memory_order_relaxed); }

 private:
  void post(Job& job) noexcept override;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
  // Atomic only so that a call which does not wait can read it without the mutex. Relaxed is
  // enough: one that misses it there sees it in `wait`, and the pool's lock orders the clearing.
  std::atomic<bool> interrupted_{false};
};

}  // namespace leat::detail
