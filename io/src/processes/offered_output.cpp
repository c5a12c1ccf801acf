#include "offered_output.hpp"

#include <poll.h>

#include <chrono>
#include <utility>

#include <leat/io/detail/polling.hpp>
#include <leat/runtime/attempt.hpp>
#include <leat/runtime/timeout.hpp>
#include <leat/runtime/when.hpp>

namespace leat::detail {

Task<Buffer> receive_until_closed(PipeStream& stream) {
  Result<Buffer> bytes = co_await attempt(stream.receive());
  if (bytes.error() == Errc::closed) co_return Buffer();
  co_return *std::move(bytes);
}

Task<> discard_all_of(PipeStream& stream) {
  while (stream.is_open()) {
    const Result<Buffer> bytes = co_await attempt(stream.receive());
    if (!bytes || bytes->empty()) co_return;
  }
}

Task<> OfferedOutput::run(std::function<bool()> body_waits_for_child) {
  // No event says that a pipe has become full.
  PollingPauses pauses(std::chrono::milliseconds(250));
  while (!decided_.is_set() && (has_event(write_end_->fd, POLLOUT) || !body_waits_for_child())) {
    co_await timeout(pauses.next(), decided_.wait());
  }
  write_end_.reset();

  if (!decided_.is_set()) {
    second_pipe_ = leat::pipe();
    relays_ = true;
    co_await when_any(hold(), decided_.wait());
    co_await decided_.wait();
  }
  if (!is_claimed_) {
    // A child that writes what nobody wanted must not be ended by that, with its work half done.
    co_await discard_all_of(source_);
  } else if (relays_) {
    co_await relay();
  }
}

PipeStream* OfferedOutput::claim() noexcept {
  if (has_dropped_) return nullptr;
  is_claimed_ = true;
  write_end_.reset();
  decided_.set();
  return relays_ ? &second_pipe_.read_end : &source_;
}

void OfferedOutput::end_offer() noexcept {
  decided_.set();
  if (!is_claimed_) return;
  source_.close();
  second_pipe_.read_end.close();
}

Task<> OfferedOutput::hold() {
  while (true) {
    const Buffer bytes = co_await receive_until_closed(source_);
    if (bytes.empty()) co_return;
    // Once the body has asked, nothing may be dropped, and this is the last round.
    if (!is_claimed_ && held_.size() + bytes.size() > most_held_) {
      has_dropped_ = true;
      std::string().swap(held_);
    }
    if (!has_dropped_) held_ += bytes.view();
  }
}

Task<> OfferedOutput::relay() {
  PipeStream& to_body = second_pipe_.write_end;
  Result<> written = co_await attempt(to_body.write(held_));
  std::string().swap(held_);
  while (written) {
    const Buffer bytes = co_await receive_until_closed(source_);
    if (bytes.empty()) break;
    written = co_await attempt(to_body.write(bytes));
  }
  if (!written && written.error() != std::errc::broken_pipe) written.failure().raise();
  // Either the child has finished or the body has stopped reading, and now the other learns of it.
  source_.close();
  to_body.close();
}

}  // namespace leat::detail
