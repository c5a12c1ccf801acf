#include "uring.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <new>
#include <utility>

#include <leat/runtime/detail/system_calls.hpp>

#include "descriptor.hpp"
#include "io_driver.hpp"

namespace leat::detail {
namespace {

// From Linux 6.15, and so not in every liburing's headers.
constexpr unsigned feature_no_iowait = 1U << 17;
constexpr unsigned enter_no_iowait = 1U << 7;

constexpr unsigned fewest_entries = 16;

}  // namespace

UringSettings& uring_settings() noexcept {
  static UringSettings settings;
  return settings;
}

Uring::Uring(const UringSettings& settings) : settings_(settings) {
  set_up();
  if (!has_what_a_loop_needs()) {
    io_uring_queue_exit(&ring_);
    fail(system_code(ENOSYS), "set up io_uring (it needs Linux 5.11)");
  }
  defers_work_ = (ring_.flags & IORING_SETUP_DEFER_TASKRUN) != 0;
  if (settings.registered_ring && io_uring_register_ring_fd(&ring_) == 1) {
    enter_flags_ |= IORING_ENTER_REGISTERED_RING;
  }
  // Otherwise an idle loop is counted as waiting for a disk.
  if (settings.no_iowait && (ring_.features & feature_no_iowait) != 0) {
    enter_flags_ |= enter_no_iowait;
  }
}

void Uring::set_up() {
  constexpr unsigned cooperative =
      IORING_SETUP_SUBMIT_ALL | IORING_SETUP_COOP_TASKRUN | IORING_SETUP_TASKRUN_FLAG;
  constexpr std::array choices{
      cooperative | IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN, cooperative, 0U};

  std::size_t choice = settings_.task_work_flags ? 0 : choices.size() - 1;
  unsigned entries = settings_.entries;
  while (true) {
    io_uring_params parameters{};
    parameters.flags = choices[choice] | IORING_SETUP_CQSIZE;
    // Far more requests wait than are submitted in one go, and all may complete together.
    parameters.cq_entries = 8 * entries;
    const int result = io_uring_queue_init_params(entries, &ring_, &parameters);
    if (result == 0) return;
    if (result == -EINVAL && choice + 1 < choices.size()) {
      ++choice;
    } else if (result == -ENOMEM && entries > fewest_entries) {
      // The ring may count against the user's limit on locked memory.
      entries /= 2;
    } else {
      fail(system_code(-result), "set up io_uring");
    }
  }
}

bool Uring::has_what_a_loop_needs() noexcept {
  constexpr unsigned features =
      IORING_FEAT_NODROP | IORING_FEAT_RW_CUR_POS | IORING_FEAT_FAST_POLL | IORING_FEAT_EXT_ARG;
  constexpr std::array opcodes{IORING_OP_ACCEPT,   IORING_OP_ASYNC_CANCEL, IORING_OP_FSYNC,
                               IORING_OP_POLL_ADD, IORING_OP_READ,         IORING_OP_RECV,
                               IORING_OP_RECVMSG,  IORING_OP_SEND,         IORING_OP_SENDMSG,
                               IORING_OP_WRITE,    IORING_OP_WRITEV,       IORING_OP_CONNECT};
  if ((ring_.features & features) != features) return false;
  // A filter may allow the set-up and still refuse this.
  if (syscall(SYS_io_uring_enter, ring_.ring_fd, 0, 0, 0, nullptr, 0) < 0) return false;
  io_uring_probe* probe = io_uring_get_probe_ring(&ring_);
  if (probe == nullptr) return false;
  const bool all = std::all_of(opcodes.begin(), opcodes.end(), [&](int opcode) {
    return io_uring_opcode_supported(probe, opcode) != 0;
  });
  io_uring_free_probe(probe);
  return all;
}

io_uring_sqe& Uring::next_entry() noexcept {
  if (backlog_.empty()) [[likely]] {
    if (io_uring_sqe* entry = io_uring_get_sqe(&ring_)) return *entry;
  }
  return entry_behind_full_queue();
}

io_uring_sqe& Uring::entry_behind_full_queue() noexcept {
  for (bool may_submit = backlog_.empty();; may_submit = true) {
    if (may_submit) submit();
    if (io_uring_sqe* entry = backlog_.empty() ? io_uring_get_sqe(&ring_) : nullptr) return *entry;
    try {
      return backlog_.emplace_back();
    } catch (const std::bad_alloc&) {
      // A cancel cannot be refused, so this goes on until there is memory or the kernel has room.
    }
  }
}

bool Uring::has_unsubmitted() const noexcept {
  return io_uring_sq_ready(&ring_) > 0 || !backlog_.empty();
}

void Uring::fill_from_backlog() noexcept {
  while (!backlog_.empty()) {
    io_uring_sqe* entry = io_uring_get_sqe(&ring_);
    if (entry == nullptr) return;
    *entry = backlog_.front();
    backlog_.pop_front();
  }
}

bool Uring::submit() noexcept {
  do {
    fill_from_backlog();
    const unsigned before = io_uring_sq_ready(&ring_);
    enter(Duration::zero());
    if (io_uring_sq_ready(&ring_) == before) break;
  } while (has_unsubmitted());
  return !has_unsubmitted();
}

void Uring::exchange(std::optional<Duration> patience) noexcept {
  if (!backlog_.empty()) [[unlikely]] {
    submit();
    return;
  }
  if (io_uring_cq_ready(&ring_) > 0) patience = Duration::zero();
  const bool kernel_has_work =
      (IO_URING_READ_ONCE(*ring_.sq.kflags) & (IORING_SQ_TASKRUN | IORING_SQ_CQ_OVERFLOW)) != 0;
  if (patience != Duration::zero() || has_unsubmitted() || kernel_has_work || may_have_more_) {
    enter(patience);
  }
}

std::optional<Uring::Completion> Uring::extract(std::uint64_t tag) noexcept {
  seen_ = io_uring_cq_ready(&ring_);
  // From the newest, which is where the answer to a cancel is.
  for (unsigned place = seen_; place > 0; --place) {
    io_uring_cqe& entry = completion_at(*ring_.cq.khead + place - 1);
    if (entry.user_data == tag) {
      return Completion{std::exchange(entry.user_data, no_tag), entry.res, entry.flags};
    }
  }
  return std::nullopt;
}

bool Uring::await_another() noexcept {
  if (seen_ == ring_.cq.ring_entries) return false;
  fill_from_backlog();
  enter(backlog_.empty() ? std::nullopt : std::optional(Duration::zero()), seen_ + 1);
  return true;
}

// A failure needs no handling here. Entries that were not taken stay queued for the next call, and
// the kernel does not wait unless it has taken them all.
void Uring::enter(std::optional<Duration> patience, unsigned wanted) noexcept {
  ring_.sq.sqe_head = ring_.sq.sqe_tail;
  io_uring_smp_store_release(ring_.sq.ktail, ring_.sq.sqe_tail);
  unsigned to_submit = io_uring_sq_ready(&ring_);
  if (settings_.before_enter) [[unlikely]] {
    const unsigned all = to_submit;
    if (settings_.before_enter(to_submit) != 0) return;
    if (to_submit < all) patience = Duration::zero();
  }

  const unsigned completions = patience == Duration::zero() ? 0 : wanted;
  auto limit = to_timespec<__kernel_timespec>(patience.value_or(Duration::zero()));
  io_uring_getevents_arg argument{};
  argument.ts = reinterpret_cast<std::uintptr_t>(&limit);
  const bool limited = patience > Duration::zero();
  system_calls.add_one();
  // Not through liburing, whose older versions cannot pass every flag.
  syscall(SYS_io_uring_enter, ring_.enter_ring_fd, to_submit, completions,
          enter_flags_ | (limited ? IORING_ENTER_EXT_ARG : 0), limited ? &argument : nullptr,
          limited ? sizeof(argument) : 0);
}

}  // namespace leat::detail
