#pragma once

// A request is the state of one I/O operation, and all of its logic: taking turns, retrying,
// finishing a short write, and deciding what cancellation means. A driver only ever carries out one
// step of it, which is one system call or one wait for readiness.
//
// Invariants:
// - From `start` to its end, a request is in a queue of its descriptor, which keeps that alive.
// - A request ends only when no step is outstanding, so the kernel never outlives its memory.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

#include <leat/io/buffer.hpp>
#include <leat/io/detail/handle.hpp>
#include <leat/runtime/detail/operation.hpp>

namespace leat::detail {

/// Starts loading the first cache lines of an object.
inline void prefetch_object(const void* object) noexcept {
  for (const int offset : {0, 64, 128})
    __builtin_prefetch(static_cast<const char*>(object) + offset);
}

enum class Action : std::uint8_t {
  // In the queue for reading.
  read,
  receive,
  receive_message,
  accept,
  await_readable,
  // In the queue for writing.
  write,
  write_pieces,
  send_message,
  send_file,
  connect,
  await_writable,
  // Side by side.
  read_at,
  write_at,
  sync,
  // The same, on the working folder. Their data is a `PathArguments`.
  open,
  rename,
  remove,
};

class Request : public ListNode, Wait {
 public:
  /// A null `descriptor` is that of an object which was moved from.
  Request(Descriptor* target, Action what, const void* memory = nullptr,
          std::size_t length = 0) noexcept
      : descriptor(target), data(const_cast<void*>(memory)), size(length), action(what) {}
  Request(Request&&) = default;
  Request& operator=(Request&&) = delete;

  bool start() noexcept;
  [[nodiscard]] bool failed() const noexcept { return static_cast<bool>(error_); }
  Error error() noexcept { return error_; }

  /// Reports the outstanding step: a count, or a negated `errno`. The request may end inside.
  void complete(int result) noexcept;
  /// Ends a wait for readiness with the result of the action itself.
  void complete_action(int result) noexcept {
    phase_ = Phase::acting;
    complete(result);
  }

  /// Null unless `fiber` is on this loop, and waits for a request.
  static Request* awaited_by(const Fiber& fiber) noexcept;
  /// For a `SynchronousRun`: ends the outstanding step inside this call, and goes on from there.
  /// That holds up the loop if a disk has begun on the step.
  void take_back() noexcept;

  /// Says why a step has failed, where its `errno` would say too little.
  void explain(Error cause) noexcept { error_ = std::move(cause); }

  /// Starts loading what completing the request will touch.
  void prefetch_links() const noexcept {
    prefetch_object(descriptor);
    prefetch_object(fiber_);
  }

  [[nodiscard]] bool writes() const noexcept {
    return action >= Action::write && action <= Action::await_writable;
  }
  [[nodiscard]] bool takes_path() const noexcept { return action >= Action::open; }
  [[nodiscard]] bool reads_stream() const noexcept { return action <= Action::receive; }
  [[nodiscard]] char* rest() const noexcept { return static_cast<char*>(data) + done; }
  /// How much the next step may move.
  [[nodiscard]] unsigned step_size() const noexcept;

  Descriptor* descriptor;
  /// The bytes, or what the action takes instead: a `Block`, `Pieces`, a `msghdr`, and so on.
  void* data;
  std::size_t size;
  std::size_t done = 0;
  std::uint64_t offset = 0;
  /// For the driver, while the request waits for readiness.
  Request* next_waiting = nullptr;
  /// Set while a step runs on the blocking pool.
  Fiber* pool_step = nullptr;
  Action action;

 protected:
  ~Request() = default;

 private:
  friend Descriptor;

  enum class Phase : std::uint8_t { queued, acting, awaiting_readiness };

  // These return true once the request has its outcome.
  bool begin_turn() noexcept;
  bool proceed(int result) noexcept;
  bool take_result(int result) noexcept;
  bool count(std::size_t moved) noexcept;
  bool stop_early() noexcept;
  bool fail_with(std::error_code code, std::string_view remark = {}) noexcept;

  [[nodiscard]] bool must_stop() const noexcept;
  int take_step() noexcept;
  /// Asks the outstanding step to end early.
  void interrupt() noexcept;
  /// Lets the fiber go on, or unwinds it if the request was abandoned.
  void wake() noexcept;
  void finish() noexcept;

  void cancel(Fiber& fiber) noexcept override;
  [[nodiscard]] std::string_view describe() const noexcept override;
  [[nodiscard]] const void* text_owner() const noexcept override;

  Phase phase_ = Phase::queued;
  bool cancelled_ = false;
  bool abandoned_ = false;
  /// Whether the stream is left with a gap if this write is abandoned, even before its first byte.
  bool must_arrive_ = false;
  Fiber* fiber_ = nullptr;
  Error error_;
};

/// The base of the operations that are one request.
template <class Derived>
class IoOperation : public Operation<Derived>, protected Request {
 public:
  using Request::error;
  using Request::failed;
  using Request::Request;
  using Request::start;
};

}  // namespace leat::detail
