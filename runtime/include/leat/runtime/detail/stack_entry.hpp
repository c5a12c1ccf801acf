#pragma once

#include <coroutine>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <source_location>

#include <leat/runtime/detail/frame_pool.hpp>

namespace leat::detail {

/// The part of a coroutine's promise that does not depend on its result.
struct PromiseBase : PooledFrame {
  /// For task dumps: the `co_await` at which the frame last suspended, or else its function.
  std::source_location suspended_at;
};

/// One level of a fiber's stack. It lives in the frame of the caller, and owns the callee's frame
/// until that ends. From then on it says how the callee ended.
///
/// Every call makes one, so it is only two words. The first is the frame's address or, once there
/// is no frame, the ending. The second links to the caller, or holds the exception.
class StackEntry {
 public:
  using Frame = std::coroutine_handle<PromiseBase>;

  // NOLINTNEXTLINE(modernize-use-equals-default): the union's members have no default.
  StackEntry() noexcept {}
  /// Only before it is on a stack.
  StackEntry(StackEntry&& other) noexcept : state_(other.state_) { other.state_ = State::empty; }
  StackEntry& operator=(StackEntry&&) = delete;

  ~StackEntry() {
    if (state_ != State::empty) [[unlikely]] {
      release();
    }
  }

  /// Only while it is empty.
  void hold(Frame frame) noexcept {
    state_ = static_cast<State>(reinterpret_cast<std::uintptr_t>(frame.address()));
  }
  /// Only while it is off the stack and has no frame.
  void set_exception(std::exception_ptr exception) noexcept;
  /// The same, with the exception that is being handled.
  void set_current_exception() noexcept;

  /// True before it has a frame, and after that has returned.
  [[nodiscard]] bool empty() const noexcept { return state_ == State::empty; }
  [[nodiscard]] bool failed() const noexcept { return state_ == State::failed; }
  [[nodiscard]] bool unwound() const noexcept { return state_ == State::unwound; }
  [[nodiscard]] bool has_frame() const noexcept { return state_ > State::unwound; }

  [[nodiscard]] Frame frame() const noexcept {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return Frame::from_address(reinterpret_cast<void*>(state_));
  }
  /// Only while it is on a stack. Null for the outermost.
  [[nodiscard]] StackEntry* caller() const noexcept { return caller_; }
  /// Null unless it failed.
  [[nodiscard]] std::exception_ptr exception() const noexcept {
    return failed() ? exception_ : nullptr;
  }

 private:
  friend class Fiber;

  /// Any other value is the address of a frame.
  enum class State : std::uintptr_t { empty, failed, unwound };

  void release() noexcept;

  State state_ = State::empty;
  union {
    StackEntry* caller_;
    std::exception_ptr exception_;
  };
};

}  // namespace leat::detail
