#include <atomic>
#include <mutex>
#include <optional>

#include <leat/io/detail/background_reader.hpp>
#include <leat/runtime/detail/driver.hpp>
#include <leat/runtime/event.hpp>

#include "synchronous_run.hpp"

namespace leat::detail {

/// One run of the task. It keeps itself alive, and its loop from ending, until the task has ended
/// and no job of its own is queued.
class BackgroundReader::Run final : Fiber {
 public:
  Run(Task<> task, std::shared_ptr<void> connection) noexcept
      : connection_(std::move(connection)), task_(std::move(task)) {}

  static void launch(const std::shared_ptr<Run>& run) noexcept {
    run->self_ = run;
    add_straggler(run->message_);
    defer(*run);
  }

  [[nodiscard]] bool has_ended() const noexcept { return ended_; }
  // In this order, since another loop may have the address of one that is gone.
  [[nodiscard]] bool is_here() const noexcept { return !ended_ && &loop_ == this_thread.home; }
  [[nodiscard]] bool is_stopping() const noexcept { return cancelled(); }

  /// Safe from any thread.
  void request_stop() noexcept {
    if (is_here()) return stop_here();
    const std::lock_guard guard(mutex_);
    if (!ended_ && !std::exchange(message_is_queued_, true)) loop_.post(message_);
  }

  void stop_synchronously() noexcept {
    SynchronousRun synchronously(*this);
    stop_here();
    synchronously.run(ended_here_);
  }

  auto wait() noexcept { return ending_.wait(); }
  void block() const noexcept { ended_.wait(false); }

 private:
  /// The two ways in which the loop tells the task to stop.
  struct Message final : Job, Straggler {
    explicit Message(Run& run) noexcept : owner(run) {}
    void run() noexcept override { owner.on_message(); }
    void wind_down() noexcept override { owner.cancel(); }
    Run& owner;
  };

  void run() noexcept override {
    has_started_ = true;
    if (cancelled()) return end(Ending::unwound);
    take_turn();
    call_.emplace(std::move(*task_));
    if (call_->begin()) end(Ending::finished);
  }

  void end(Ending /*ending*/) noexcept override {
    let_go_of_task();
    leave_if_done();
  }

  void stop_here() noexcept {
    cancel();
    if (!has_started_) let_go_of_task();
  }

  void on_message() noexcept {
    if (!ended_here_) stop_here();
    {
      const std::lock_guard guard(mutex_);
      message_is_queued_ = false;
    }
    leave_if_done();
  }

  void let_go_of_task() noexcept {
    if (std::exchange(ended_here_, true)) return;
    call_.reset();
    task_.reset();
    // If this ends the connection, the cause is its owner's end and not this task's cancellation.
    const bool unwinding = std::exchange(this_thread.unwinding, false);
    connection_.reset();
    this_thread.unwinding = unwinding;
    {
      const std::lock_guard guard(mutex_);
      ended_ = true;
    }
    ended_.notify_all();
    ending_.set();
  }

  void leave_if_done() noexcept {
    {
      const std::lock_guard guard(mutex_);
      if (!ended_ || !has_started_ || message_is_queued_) return;
    }
    message_.unlink();
    const std::shared_ptr<Run> last = std::move(self_);
  }

  // Only the task's own loop touches these.
  std::shared_ptr<Run> self_;
  std::shared_ptr<void> connection_;
  std::optional<Task<>> task_;
  std::optional<Call<void>> call_;
  Message message_{*this};
  bool has_started_ = false;
  bool ended_here_ = false;

  Home& loop_ = *this_thread.home;
  std::mutex mutex_;
  std::atomic<bool> ended_{false};
  bool message_is_queued_ = false;
  Event ending_;
};

bool BackgroundReader::runs_here() const noexcept {
  return run_ && run_->is_here() && !run_->is_stopping();
}

bool BackgroundReader::has_ended() const noexcept {
  return !run_ || run_->has_ended();
}

void BackgroundReader::start(Task<> task, std::shared_ptr<void> connection) {
  run_ = std::make_shared<Run>(std::move(task), std::move(connection));
  Run::launch(run_);
}

Task<> BackgroundReader::stop() {
  if (has_ended()) co_return;
  const std::shared_ptr<Run> run = run_;
  run->request_stop();
  co_await run->wait();
}

bool BackgroundReader::stop_now(bool must_wait) noexcept {
  if (has_ended()) return true;
  if (run_->is_here()) {
    run_->stop_synchronously();
    return true;
  }
  run_->request_stop();
  if (must_wait) run_->block();
  return must_wait;
}

}  // namespace leat::detail
