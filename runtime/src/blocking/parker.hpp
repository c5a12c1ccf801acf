#pragma once

#include <atomic>
#include <cstdint>

#include <leat/runtime/detail/fiber.hpp>

#include "sync/spin.hpp"

namespace leat::detail {

/// Stands in for a task while plain code waits in a `blocking_` call. It has no frames.
class BlockedCall final : public Fiber {
 public:
  BlockedCall(Home& home, const FiberEnvironment& inherited) noexcept
      : own_environment_{inherited.group, inherited.context, &home} {
    set_environment(own_environment_);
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

  FiberEnvironment own_environment_;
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
  /// That of the fiber which waits for the function, if one does.
  const FiberEnvironment* inherited = &no_environment;

 protected:
  ~Parker() = default;
};

/// tests/models/parker.pml is a model of this.
class ThreadParker final : public Parker, Home {
 public:
  Home& home() noexcept override { return *this; }
  void wait(BlockedCall& call) noexcept override;
  void interrupt() noexcept override { signal(interrupted_bit); }
  [[nodiscard]] bool interrupted() const noexcept override {
    return (state_.load(std::memory_order_relaxed) & interrupted_bit) != 0;
  }
  void clear_interrupt() noexcept { state_.fetch_and(~interrupted_bit, std::memory_order_relaxed); }

 private:
  static constexpr std::uint32_t woken_bit = 1;
  static constexpr std::uint32_t interrupted_bit = 2;
  static constexpr std::uint32_t asleep_bit = 4;

  void post(Job& /*job*/) noexcept override { signal(woken_bit); }
  void signal(std::uint32_t bit) noexcept;
  /// Gives the state, once it has one of `bits`.
  std::uint32_t sleep_until(std::uint32_t bits) noexcept;

  // Relaxed is enough to read or clear the interrupt: a call that misses it sees it in `wait`, and
  // the pool's lock orders the clearing.
  std::atomic<std::uint32_t> state_{0};
  IdleSpin spin_;
};

}  // namespace leat::detail
