#include "simulation/simulated_threads.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "blocking/parker.hpp"

namespace leat::detail {
namespace {

/// Lets two threads take turns at being the loop. The loop's state goes with the turn.
class TurnLock {
 public:
  enum class Side : bool { loop, function };

  void give_to(Side side) noexcept {
    const std::lock_guard guard(mutex_);
    state_ = this_thread;
    holder_ = side;
    changed_.notify_one();
  }

  void wait_as(Side side) noexcept {
    std::unique_lock guard(mutex_);
    changed_.wait(guard, [&] { return holder_ == side; });
    this_thread = state_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  Side holder_ = Side::loop;
  ThreadState state_;
};

}  // namespace

/// As a job, it starts the function, or lets one that has a thread go on.
class SimulatedThreads::Call final : public Job, public Parker {
 public:
  Call(SimulatedThreads& owner, ThreadWork& work) noexcept : owner_(owner), work_(work) {}

  void run() noexcept override {
    if (started_) {
      lend_turn();
    } else if (!interrupted_) {
      start();
    }
    if (blocked_ == nullptr) delete this;
  }

  Home& home() noexcept override { return *this_thread.home; }

  void wait(BlockedCall& call) noexcept override {
    blocked_ = &call;
    if (thread_.joinable()) {
      call.then(*this);
      turn_.give_to(TurnLock::Side::loop);
      turn_.wait_as(TurnLock::Side::function);
    } else {
      Parker::current = nullptr;
      while (!call.ended()) owner_.step_();
      Parker::current = this;
    }
    blocked_ = nullptr;
  }

  void interrupt() noexcept override {
    interrupted_ = true;
    if (blocked_ != nullptr) blocked_->cancel();
  }

  [[nodiscard]] bool interrupted() const noexcept override { return interrupted_; }
  [[nodiscard]] bool started() const noexcept { return started_; }

 private:
  void start() {
    started_ = true;
    if (!std::exchange(owner_.stack_in_use_, true)) {
      execute();
      owner_.stack_in_use_ = false;
      return;
    }
    thread_ = std::jthread([this] {
      turn_.wait_as(TurnLock::Side::function);
      execute();
      turn_.give_to(TurnLock::Side::loop);
      this_thread = {};
    });
    lend_turn();
  }

  void lend_turn() noexcept {
    turn_.give_to(TurnLock::Side::function);
    turn_.wait_as(TurnLock::Side::loop);
  }

  void execute() noexcept {
    Parker::current = this;
    work_.execute();
    Parker::current = nullptr;
    work_.runner = nullptr;
    this_thread.ready.push(work_);
  }

  SimulatedThreads& owner_;
  ThreadWork& work_;
  BlockedCall* blocked_ = nullptr;
  bool started_ = false;
  bool interrupted_ = false;
  TurnLock turn_;
  // Last, so that it is joined before the rest is destroyed.
  std::jthread thread_;
};

void SimulatedThreads::submit(ThreadWork& work, ThreadWork::Where /*where*/) {
  auto* call = new Call(*this, work);
  work.runner = call;
  this_thread.ready.push(*call);
}

bool SimulatedThreads::withdraw(ThreadWork& work) noexcept {
  auto* call = static_cast<Call*>(work.runner);
  if (call == nullptr) return false;
  call->interrupt();
  return !call->started();
}

}  // namespace leat::detail
