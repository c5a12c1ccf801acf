#pragma once

// What a destructor can learn about why it runs.

#include <exception>
#include <utility>

#include <leat/runtime/detail/this_thread.hpp>

namespace leat {

/// True inside a destructor that runs because its task was cancelled.
inline bool unwinding() noexcept {
  return detail::this_thread.unwinding;
}

/// True inside a destructor that runs because of a cancellation or an exception, so that the work
/// with its object may be half done. Unlike `std::uncaught_exceptions`, it also covers a
/// coroutine's parameters, what a spawned or `blocking` function has captured, and what
/// `Scope::make` has made.
inline bool failed_or_cancelled() noexcept {
  return detail::this_thread.unwinding || detail::this_thread.failing ||
         std::uncaught_exceptions() > 0;
}

namespace detail {

/// Tells the destructors that run during its lifetime why they do.
class [[nodiscard]] Teardown {
 public:
  enum class Reason : bool { cancellation, failure };

  explicit Teardown(Reason reason) noexcept
      : flag_(reason == Reason::failure ? this_thread.failing : this_thread.unwinding),
        before_(std::exchange(flag_, true)) {}
  Teardown(const Teardown&) = delete;
  Teardown& operator=(const Teardown&) = delete;
  ~Teardown() { flag_ = before_; }

 private:
  bool& flag_;
  bool before_;
};

}  // namespace detail
}  // namespace leat
