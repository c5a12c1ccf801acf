#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include <fmt/format.h>

#include <leat/io/detail/operations.hpp>

#include "descriptor.hpp"
#include "drivers/io_driver.hpp"
#include "lost_output.hpp"
#include "sockets/sockets.hpp"

namespace leat::detail {
namespace {

struct Wording {
  /// Followed by the target, in an error.
  std::string_view call;
  std::string_view waits_for;
};

/// Stands for the texts below. No other kind of wait names it as the owner of its text, so a
/// request can be told without RTTI, which a program may be compiled without.
constexpr char wordings = 0;

Wording wording_of(Action action) noexcept {
  switch (action) {
    case Action::read:
    case Action::read_at:
      return {"read from", "a read"};
    case Action::receive:
      return {"receive from", "a read"};
    case Action::receive_message:
      return {"receive on", "a datagram"};
    case Action::accept:
      return {"accept on", "a connection"};
    case Action::await_readable:
      return {"wait for", "a descriptor to be readable"};
    case Action::await_writable:
      return {"wait for", "a descriptor to be writable"};
    case Action::send_message:
      return {"send on", "room for a datagram"};
    case Action::send_file:
      return {"send a file to", "a write"};
    case Action::connect:
      return {"connect to", "a connection"};
    case Action::open:
      return {"open", "a disk"};
    case Action::rename:
      return {"rename", "a disk"};
    case Action::remove:
      return {"remove", "a disk"};
    case Action::sync:
      return {"sync", "a disk"};
    default:
      return {"write to", "a write"};
  }
}

/// Whether the action is to move `size` bytes, and so has nothing to do with none.
bool is_sized(Action action) noexcept {
  return action == Action::read || action == Action::read_at || action == Action::write ||
         action == Action::write_at || action == Action::write_pieces ||
         action == Action::send_file;
}

/// `accept` passes on the errors of a connection that failed while it was in the backlog.
bool failed_in_backlog(int error) noexcept {
  constexpr std::array errors{ECONNABORTED, EPROTO,    ENETDOWN,     ENETUNREACH,
                              ENOPROTOOPT,  EHOSTDOWN, EHOSTUNREACH, ENONET};
  return std::find(errors.begin(), errors.end(), error) != errors.end();
}

}  // namespace

bool Request::start() noexcept {
  if (descriptor == nullptr || descriptor->closed()) [[unlikely]] {
    return fail_with(Errc::closed);
  }
  if (IoDriver::here() == nullptr) [[unlikely]] {
    return fail_with(Errc::misuse, "simulate has no kernel I/O: use leat::stream_pair");
  }
  fiber_ = &this_fiber();
  if (descriptor->enter(*this) && begin_turn()) {
    unlink();
    return true;
  }
  fiber_->park(*this);
  return false;
}

bool Request::begin_turn() noexcept {
  if (descriptor->closed()) return fail_with(Errc::closed);
  if (descriptor->torn && writes()) {
    return fail_with(Errc::closed, "an earlier write stopped part of the way");
  }
  if (action == Action::write_at && descriptor->appends) {
    return fail_with(Errc::misuse, "write_at on a file that is open for appending");
  }
  if (size == 0 && is_sized(action)) return true;
  // An offset past this would be taken for the file's own position.
  if (offset > INT64_MAX) return fail_with(system_code(EINVAL));
  phase_ = Phase::acting;
  return proceed(take_step());
}

void Request::complete(int result) noexcept {
  if (proceed(result)) finish();
}

bool Request::proceed(int result) noexcept {
  while (result != pending) {
    if (take_result(result)) return true;
    if (must_stop()) return stop_early();
    result = take_step();
  }
  return false;
}

int Request::take_step() noexcept {
  IoDriver& driver = *IoDriver::here();
  if (phase_ == Phase::awaiting_readiness) return driver.await_readiness(*this);
  if (driver.is_synchronous) return perform(*this);
  // The socket never makes `sendfile` wait, but the disk may.
  const bool may_wait = action == Action::send_file || (descriptor->writes_may_wait && writes());
  return may_wait ? perform_on_pool(*this) : driver.act(*this);
}

bool Request::take_result(int result) noexcept {
  const bool acted = std::exchange(phase_, Phase::acting) == Phase::acting;
  if (result >= 0) return acted && count(static_cast<std::size_t>(result));
  // Once the socket is writable, connecting again gives the outcome.
  if (action == Action::connect && result == -EISCONN) return true;
  const bool is_connecting =
      action == Action::connect && (result == -EINPROGRESS || result == -EALREADY);
  if (is_connecting || (result == -EAGAIN && action != Action::connect && !takes_path())) {
    phase_ = Phase::awaiting_readiness;
    return false;
  }
  if (result == -EINTR || result == -ECANCELED) return false;
  if (action == Action::accept && failed_in_backlog(-result)) return false;
  if (descriptor->closed()) return fail_with(Errc::closed);
  // The cause may pass, as a full disk does, and the stream would then go on after a gap.
  const bool is_over = descriptor->is_socket() && (result == -EPIPE || result == -ECONNRESET);
  if (writes() && done > 0 && !is_over) descriptor->torn = true;
  if (result == -EPIPE && descriptor->fd == STDOUT_FILENO) note_lost_output();
  return failed() || fail_with(system_code(-result));
}

bool Request::count(std::size_t moved) noexcept {
  if (action == Action::accept) {
    try {
      adopt_connection(*descriptor, static_cast<int>(moved), *static_cast<Accepted*>(data));
    } catch (...) {
      error_ = Error(std::current_exception());
    }
    return true;
  }
  if (moved == 0 && reads_stream() && descriptor->input_is_cut_off()) [[unlikely]] {
    return fail_with(Errc::cut_off);
  }
  done += moved;
  if (action == Action::read || !is_sized(action) || done == size) return true;

  if (moved == 0) {
    if (action == Action::read_at) return true;
    descriptor->torn = done > 0 && writes();
    return fail_with(Errc::truncated, action == Action::send_file ? "the file is too short" : "");
  }
  if (action == Action::write_pieces) static_cast<Pieces*>(data)->skip(moved);
  return false;
}

bool Request::must_stop() const noexcept {
  if (descriptor->closed()) return true;
  // A disk gets there in the end, so there is no need to leave a file half written.
  return cancelled_ && (descriptor->kind != Descriptor::Kind::file || done == 0);
}

bool Request::stop_early() noexcept {
  if (!cancelled_) return fail_with(Errc::closed);
  if (writes() && done > 0) descriptor->torn = true;
  abandoned_ = true;
  return true;
}

bool Request::fail_with(std::error_code code, std::string_view remark) noexcept {
  try {
    std::string context = fmt::format("{} {}", wording_of(action).call,
                                      descriptor != nullptr ? descriptor->target() : "nothing");
    if (!remark.empty()) context += fmt::format(" ({})", remark);
    error_ = Error(code, context);
  } catch (const std::bad_alloc&) {
    error_ = Error(code, wording_of(action).call);
  }
  return true;
}

void Request::cancel(Fiber& /*fiber*/) noexcept {
  cancelled_ = true;
  const bool is_synchronous = IoDriver::here()->is_synchronous;
  // Such a write is a `Writer`'s, which has told its callers that these bytes were taken.
  must_arrive_ = is_synchronous && writes();
  if (phase_ == Phase::queued) {
    abandoned_ = true;
    finish();
  } else if (is_synchronous) {
    while (linked()) take_back();
  } else {
    interrupt();
  }
}

void Request::take_back() noexcept {
  if (pool_step != nullptr) {
    take_back_from_pool(*this);
  } else if (phase_ != Phase::queued) {
    IoDriver::here()->take_back(*this);
  }
}

void Request::interrupt() noexcept {
  if (pool_step != nullptr) {
    pool_step->cancel();
  } else if (descriptor->kind != Descriptor::Kind::file) {
    IoDriver::here()->interrupt(*this);
  }
}

void Request::wake() noexcept {
  if (abandoned_) {
    fiber_->abort();
  } else {
    fiber_->schedule();
  }
}

void Request::finish() noexcept {
  if (must_arrive_ && abandoned_) [[unlikely]] {
    descriptor->torn = true;
    descriptor->declare(Descriptor::Ending::part);
  }
  wake();
  descriptor->leave(*this);
}

unsigned Request::step_size() const noexcept {
  // A result must fit an `int`.
  return static_cast<unsigned>(std::min(size - done, std::size_t{1} << 30));
}

std::string_view Request::describe() const noexcept {
  return wording_of(action).waits_for;
}

const void* Request::text_owner() const noexcept {
  return &wordings;
}

Request* Request::awaited_by(const Fiber& fiber) noexcept {
  Wait* const wait = fiber.is_local() ? fiber.wait() : nullptr;
  return wait != nullptr && wait->text_owner() == &wordings ? static_cast<Request*>(wait) : nullptr;
}

}  // namespace leat::detail
