#pragma once

#include <coroutine>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <source_location>

#include <leat/runtime/detail/frame_pool.hpp>

namespace leat::detail {

/// The part of a coroutine's promise that does not depend on its result.
struct PromiseBase : PooledFrame {
  /// For task dumps: the `co_await` at which the frame last suspended, or else its function.
  std::source_location suspended_at;
};

/// One level of a fiber's stack. It lives in the frame of the caller. It owns the callee's frame
/// until that starts, and afterwards says how it ended.
///
/// Every call makes one, so it is only two words, and a callee that returns leaves them as they
/// are. The first is the frame's address, or another ending. The second links to the caller, or
/// holds the exception.
class alignas(16) StackEntry {
 public:
  using Frame = std::coroutine_handle<PromiseBase>;

  // NOLINTNEXTLINE(modernize-use-equals-default): the union's members have no default.
  StackEntry() noexcept {}
  /// Only before it is on a stack.
  StackEntry(StackEntry&& other) noexcept : state_(other.state_) { other.state_ = State::empty; }
  StackEntry& operator=(StackEntry&&) = delete;

  ~StackEntry() {
    if ((word() & owner_bit) != 0) [[unlikely]] {
      release();
    }
  }

  /// Only while it is empty.
  void hold(Frame frame) noexcept { state_ = static_cast<State>(address_of(frame) + owner_bit); }
  /// Only between `hold` and being put on a stack.
  [[nodiscard]] Frame held_frame() const noexcept { return frame_at(word() - owner_bit); }

  /// Only while it is off the stack and has no frame.
  void set_exception(std::exception_ptr exception) noexcept;
  /// The same, with the exception that is being handled.
  void set_current_exception() noexcept;

  [[nodiscard]] bool failed() const noexcept { return state_ == State::failed; }
  [[nodiscard]] bool unwound() const noexcept { return state_ == State::unwound; }
  /// Only once it has ended.
  [[nodiscard]] bool returned() const noexcept { return !failed() && !unwound(); }

  /// Only while it is on a stack.
  [[nodiscard]] Frame frame() const noexcept { return frame_at(word()); }
  /// Only while it is on a stack. Null for the outermost.
  [[nodiscard]] StackEntry* caller() const noexcept { return caller_; }
  /// Null unless it failed.
  [[nodiscard]] std::exception_ptr exception() const noexcept {
    return failed() ? exception_ : nullptr;
  }

 private:
  friend class Fiber;

  /// Set in the first word if there is a frame or an exception to destroy.
  static constexpr std::uintptr_t owner_bit = 1;
  /// Any other value is the address of a frame.
  enum class State : std::uintptr_t { empty = 0, failed = owner_bit, unwound = 2 };

  static std::uintptr_t address_of(Frame frame) noexcept {
    return reinterpret_cast<std::uintptr_t>(frame.address());
  }
  static Frame frame_at(std::uintptr_t address) noexcept {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return Frame::from_address(reinterpret_cast<void*>(address));
  }
  [[nodiscard]] std::uintptr_t word() const noexcept { return static_cast<std::uintptr_t>(state_); }

  /// Sets both words with one aligned store, since stores are what bounds the speed of a call.
  void link(Frame frame, StackEntry* caller) noexcept {
    using Words [[gnu::vector_size(2 * sizeof(std::uintptr_t))]] = std::uintptr_t;
    // It has just been stored, and loading it straight into a vector would take longer.
    asm("" : "+r"(caller));
    const Words words{address_of(frame), reinterpret_cast<std::uintptr_t>(caller)};
    std::memcpy(static_cast<void*>(this), &words, sizeof words);
  }

  void release() noexcept;

  State state_ = State::empty;
  union {
    StackEntry* caller_;
    std::exception_ptr exception_;
  };
};

}  // namespace leat::detail
