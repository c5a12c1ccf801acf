#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/operation.hpp>
#include <leat/runtime/detail/slot.hpp>
#include <leat/runtime/unwinding.hpp>

namespace leat::detail {

class Parker;

/// A function that runs on another thread while its fiber is parked. When it is done it comes back
/// to the fiber's loop as a job.
class ThreadWork : public ListNode, public Job, Wait {
 public:
  enum class Where : bool { pool, own_thread };

  explicit ThreadWork(Where where) noexcept : where_(where) {}

  bool start();
  [[nodiscard]] bool failed() const noexcept { return static_cast<bool>(exception_); }
  Error error() noexcept { return Error(exception_); }

  /// Runs the function on this thread, and keeps what it throws.
  void execute() noexcept;
  /// The loop to send it back to. It must not be touched once it has been sent.
  [[nodiscard]] Home& home() const noexcept { return *home_; }

  /// The thread that runs it, while one does. Guarded by the pool's lock.
  Parker* runner = nullptr;

 protected:
  ~ThreadWork() = default;
  [[nodiscard]] bool started() const noexcept { return fiber_ != nullptr; }
  virtual void call() = 0;
  /// Called on the loop, when the fiber is cancelled and the function has started.
  virtual void ask_to_stop() noexcept {}

 private:
  void run() noexcept override;
  void cancel(Fiber& fiber) noexcept override;
  [[nodiscard]] std::string_view describe() const noexcept override;

  Where where_;
  Fiber* fiber_ = nullptr;
  Home* home_ = nullptr;
  std::exception_ptr exception_;
};

/// Stands in for the `std::stop_source` of a function that takes no token.
struct NoStopSource {
  static void request_stop() noexcept {}
};

template <class B, class StopSource = NoStopSource>
class [[nodiscard("write co_await")]] OnThread final : public Operation<OnThread<B, StopSource>>,
                                                       ThreadWork {
  using T = typename B::Returned;

 public:
  using ThreadWork::error;
  using ThreadWork::failed;
  using ThreadWork::start;

  OnThread(Where where, B&& bound, StopSource stop = {})
      : ThreadWork(where), bound_(std::move(bound)), stop_(std::move(stop)) {}
  OnThread(OnThread&&) = default;  // NOLINT(performance-noexcept-move-constructor): as `B`'s is.
  OnThread& operator=(OnThread&&) = delete;

  // What the function has captured or been given learns how it ended, as a task's does.
  ~OnThread() {
    if (std::is_trivially_destructible_v<B> || !started() || result_.full()) return;
    const Teardown teardown(failed() ? Teardown::Reason::failure : Teardown::Reason::cancellation);
    bound_.reset();
  }

  T value() { return result_.take(); }

 private:
  void call() override { result_.fill(*bound_); }
  void ask_to_stop() noexcept override { stop_.request_stop(); }

  std::optional<B> bound_;
  [[no_unique_address]] StopSource stop_;
  Slot<T> result_;
};

}  // namespace leat::detail
