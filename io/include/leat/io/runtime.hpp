#pragma once

#include <exception>
#include <future>
#include <optional>
#include <thread>
#include <type_traits>
#include <utility>

#include <leat/io/detail/prepared.hpp>
#include <leat/io/run.hpp>
#include <leat/runtime/event.hpp>
#include <leat/runtime/scope.hpp>

namespace leat {

namespace detail {

std::exception_ptr submission_cancelled();

/// A promise that fails with `Errc::cancelled` if it is destroyed before it is taken.
template <class T>
class Submission {
 public:
  explicit Submission(std::promise<T> promise) : promise_(std::move(promise)) {}
  Submission(Submission&& other) noexcept : promise_(std::exchange(other.promise_, std::nullopt)) {}
  Submission& operator=(Submission&&) = delete;

  ~Submission() {
    if (promise_) promise_->set_exception(submission_cancelled());
  }

  template <class... Value>
  void succeed(Value&&... value) {
    promise_->set_value(std::forward<Value>(value)...);
    promise_.reset();
  }

  void fail(std::exception_ptr exception) {
    promise_->set_exception(std::move(exception));
    promise_.reset();
  }

 private:
  std::optional<std::promise<T>> promise_;
};

template <class B, class T = typename B::Value>
Task<> run_submission(B bound, Submission<T> submission) {
  std::exception_ptr failure;
  try {
    if constexpr (std::is_void_v<T>) {
      co_await bound.task();
      submission.succeed();
    } else {
      submission.succeed(co_await bound.task());
    }
  } catch (...) {
    failure = std::current_exception();
  }
  if (failure) submission.fail(std::move(failure));
}

}  // namespace detail

/// Loops on background threads, for a program that has a main loop of its own.
class Runtime {
 public:
  /// Returns once the loops run. Fails as `run` does.
  Runtime() : Runtime(RunOptions{}) {}
  explicit Runtime(const RunOptions& options);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Cancels every submission, and waits for them. It must not be called by one of them.
  ~Runtime();

  /// Runs `fn(args...)` on whichever loop is free first, and gives a `std::future` of its outcome.
  /// If the task is cancelled, that is a failure with `Errc::cancelled`. Safe from any thread.
  template <class F, class... Args>
  auto submit(F&& fn, Args&&... args) {
    auto bound = detail::bind(std::forward<F>(fn), std::forward<Args>(args)...);
    std::promise<typename decltype(bound)::Value> promise;
    auto future = promise.get_future();
    scope_->spawn_anywhere(
        detail::prepared,
        detail::run_submission(std::move(bound), detail::Submission(std::move(promise))));
    return future;
  }

 private:
  Scope* scope_ = nullptr;
  Event stop_;
  std::jthread thread_;
};

}  // namespace leat
