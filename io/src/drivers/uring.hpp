#pragma once

#include <liburing.h>

#include <deque>
#include <optional>

#include <leat/io/detail/seams.hpp>
#include <leat/runtime/clock.hpp>

namespace leat::detail {

/// An io_uring instance whose submission queue is never full. Entries reach the kernel in the order
/// in which they were made, so a cancel never meets a later request at its target's address.
class Uring {
 public:
  struct Completion {
    std::uint64_t tag;
    int result;
    unsigned flags;
  };
  static constexpr std::uint64_t no_tag = 0;

  /// Throws a `std::system_error` if io_uring is blocked, or lacks what a loop needs.
  explicit Uring(const UringSettings& settings);
  Uring(const Uring&) = delete;
  Uring& operator=(const Uring&) = delete;
  ~Uring() { io_uring_queue_exit(&ring_); }

  /// An entry to fill in before the next call.
  io_uring_sqe& next_entry() noexcept;

  /// Submits what it can. False if entries are left.
  bool submit() noexcept;

  /// Submits, and waits up to `patience` for a completion. It makes no system call if there is
  /// nothing to submit, to fetch or to wait for.
  void exchange(std::optional<Duration> patience) noexcept;

  /// Calls `take` with each completion that has arrived. That may make entries.
  template <class Take>
  void reap(Take take) noexcept {
    const unsigned tail = io_uring_smp_load_acquire(ring_.cq.ktail);
    may_have_more_ = defers_work_ && *ring_.cq.khead != tail;
    while (*ring_.cq.khead != tail) take(pop());
  }

  /// Takes the oldest completion, which must be there.
  Completion pop() noexcept {
    const io_uring_cqe& entry = completion_at(*ring_.cq.khead);
    const Completion completion{entry.user_data, entry.res, entry.flags};
    io_uring_cq_advance(&ring_, 1);
    return completion;
  }

  /// Takes the completion that has `tag` out of turn, and leaves one with `no_tag` in its place.
  std::optional<Completion> extract(std::uint64_t tag) noexcept;
  /// Submits, and waits for a completion that `extract` has not seen. False if none would fit.
  bool await_another() noexcept;

  /// Whether a receive can be told to wait before it tries. That came with the flag tested here.
  [[nodiscard]] bool can_poll_first() const noexcept {
    return (ring_.flags & IORING_SETUP_COOP_TASKRUN) != 0;
  }

  /// Before Linux 5.12 the kernel's workers were no threads of this process, so a path such as
  /// /dev/stdin did not mean the same to them.
  [[nodiscard]] bool can_take_paths() const noexcept {
    return settings_.paths && (ring_.features & IORING_FEAT_NATIVE_WORKERS) != 0;
  }

  io_uring& native() noexcept { return ring_; }

 private:
  void set_up();
  [[nodiscard]] bool has_what_a_loop_needs() noexcept;
  [[nodiscard]] bool has_unsubmitted() const noexcept;
  io_uring_sqe& entry_behind_full_queue() noexcept;
  void fill_from_backlog() noexcept;
  /// Waits, up to `patience`, until `wanted` completions are in the queue.
  void enter(std::optional<Duration> patience, unsigned wanted = 1) noexcept;
  [[nodiscard]] io_uring_cqe& completion_at(unsigned index) const noexcept {
    return ring_.cq.cqes[index & ring_.cq.ring_mask];
  }

  const UringSettings& settings_;
  io_uring ring_{};
  unsigned enter_flags_ = IORING_ENTER_GETEVENTS;
  bool defers_work_ = false;
  /// The kernel does a bounded amount of deferred work in a call, and may not flag the rest.
  bool may_have_more_ = false;
  /// How many completions `extract` has looked through in vain.
  unsigned seen_ = 0;
  std::deque<io_uring_sqe> backlog_;
};

}  // namespace leat::detail
