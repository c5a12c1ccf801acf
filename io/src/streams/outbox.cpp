#include "outbox.hpp"

#include <chrono>
#include <cstdint>
#include <exception>

#include <leat/io/detail/seams.hpp>
#include <leat/runtime/log.hpp>
#include <leat/runtime/unwinding.hpp>

#include "drivers/io_driver.hpp"
#include "frame.hpp"
#include "synchronous_run.hpp"

namespace leat::detail {
namespace {

/// How often a send that nobody waits for is checked, in the time that it is allowed.
constexpr int checks = 8;

}  // namespace

bool Outbox::start(Post& post) {
  check_loop();
  const bool is_flush = post.kind_ == Post::Kind::flush;
  if (error_) {
    post.error_ = error_;
    return error_seen_ = true;
  }
  if (post.kind_ == Post::Kind::frame && post.bytes_.size() > UINT32_MAX) {
    post.error_ = Error(Errc::too_large, "write_frame: a frame must be under 4 GiB");
    return true;
  }
  const bool is_watch = post.kind_ == Post::Kind::failure;
  if (!is_watch && (is_flush ? sent_ == taken_ : writes_.empty() && take(post))) return true;

  post.mark_ = taken_;
  post.fiber_ = &this_fiber();
  post.fiber_->park(post);
  (is_watch ? watches_ : is_flush ? flushes_ : writes_).push_back(post);
  return false;
}

bool Outbox::try_write(Bytes bytes) {
  check_loop();
  if (error_) {
    error_seen_ = true;
    error_.raise();
  }
  if (this_thread.home == nullptr) fail(Errc::misuse, "try_write on a thread that runs no loop");
  Post post(this, Post::Kind::bytes, bytes);
  return writes_.empty() && take(post);
}

bool Outbox::take(Post& post) {
  const Bytes bytes = post.bytes_;
  const std::size_t header_size = post.kind_ == Post::Kind::frame ? frame_header_size : 0;
  const std::size_t size = header_size + bytes.size();
  if (!gathered_.empty() && gathered_.size() + size > capacity_) return false;

  if (header_size > 0) {
    // First, so that running out of memory cannot leave a header without its frame.
    gathered_.reserve(gathered_.size() + size);
    gathered_.append(encode_frame_header(static_cast<std::uint32_t>(bytes.size())).data(),
                     header_size);
  }
  gathered_.append(bytes.data(), bytes.size());
  taken_ += size;
  if (idle_ && !std::exchange(start_deferred_, true)) {
    defer(starter_);
    if (IoDriver* driver = IoDriver::here()) driver->stragglers.push_back(starter_);
  }
  return true;
}

void Outbox::admit_waiting() {
  while (!writes_.empty() && take(writes_.front())) writes_.pop_front().fiber_->schedule();
}

void Outbox::fail_waiting(const Error& error) noexcept {
  for (List<Post>* list : {&writes_, &flushes_, &watches_}) {
    while (!list->empty()) {
      Post& post = list->pop_front();
      post.error_ = error;
      post.fiber_->schedule();
      error_seen_ = true;
    }
  }
}

Task<> Outbox::send_all() {
  // A send can succeed after a cancellation, and the next must not touch a stream that is gone.
  while (!gathered_.empty() && !this_fiber().cancelled()) {
    std::swap(gathered_, sending_);
    admit_waiting();
    const Result<> result = co_await attempt(stream_.write(sending_));
    if (!result) {
      error_ = result.failure();
      co_return;
    }
    sent_ += sending_.size();
    if (progress_) note_progress(0);
    // One outsize write should not set the size of the buffer for good.
    if (sending_.size() / 2 > capacity_) std::string().swap(sending_);
    sending_.clear();
    while (!flushes_.empty() && flushes_.front().mark_ <= sent_) {
      flushes_.pop_front().fiber_->schedule();
    }
  }
}

void Outbox::Starter::run() noexcept {
  outbox.start_deferred_ = false;
  outbox.start_sender();
}

void Outbox::Starter::wind_down() noexcept {
  outbox.limit_time();
}

void Outbox::start_sender() noexcept {
  if (!idle_ || released_ || error_ || gathered_.empty()) {
    rest_if_idle();
    return;
  }
  idle_ = false;
  // A new fiber each time, since the writer may have moved to another loop.
  sender_.emplace(*this).run();
}

void Outbox::Sender::run() noexcept {
  take_turn();
  try {
    call_.hold(outbox_.send_all());
  } catch (...) {
    outbox_.on_sender_ended(Error(std::current_exception()));
    return;
  }
  if (call_.begin()) end(Ending::finished);
}

void Outbox::Sender::end(Ending ending) noexcept {
  if (ending == Ending::finished) {
    outbox_.on_sender_ended(call_.error());
  } else {
    outbox_.on_sender_ended(Error(Errc::closed, "its send was cut short: await flush() first"));
  }
}

void Outbox::on_sender_ended(Error error) noexcept {
  idle_ = true;
  if (error) error_ = std::move(error);
  if (error_) fail_waiting(error_);
  if (released_) {
    report_loss();
    drop_stream();
  }
  rest_if_idle();
}

void Outbox::release() noexcept {
  check_loop();
  if (!writes_.empty() || !flushes_.empty() || !watches_.empty()) {
    fail_waiting(Error(Errc::closed, "write to a leat::Writer that was destroyed"));
  }
  interrupted_ = failed_or_cancelled();
  const bool may_go_on = stream_.owns_stream() && IoDriver::here() != nullptr && !unwinding();
  if (may_go_on) {
    start_synchronously();
  } else if (this_thread.home != nullptr) {
    finish_synchronously();
  }

  released_ = true;
  if (idle_) {
    on_sender_ended({});
  } else if (may_go_on) {
    limit_time();
  }
}

// What the stream takes at once is then ahead of whatever the caller does next.
void Outbox::start_synchronously() noexcept {
  if (!idle_ || sent_ == taken_ || error_) return;
  SynchronousRun synchronously(sender_.emplace(*this));
  idle_ = false;
  sender_->run();
  synchronously.run_ready();
}

// A borrowed stream may be destroyed next, so the frames of its `write` must go now.
void Outbox::finish_synchronously() noexcept {
  // The send that was under way may finish in spite of being cancelled, as one to a disk does. What
  // has gathered behind it then needs a second round.
  do {
    start_synchronously();
    if (idle_) return;
    SynchronousRun synchronously(*sender_);
    synchronously.run(idle_);
    if (idle_) return;
    sender_->cancel();
    synchronously.run(idle_);
  } while (idle_);
}

void Outbox::drop_stream() noexcept {
  // This is how the stream learns that it is not whole.
  std::optional<Teardown> failure;
  if (interrupted_ || sent_ < taken_) failure.emplace(Teardown::Reason::failure);
  stream_ = {};
}

void Outbox::limit_time() noexcept {
  if (std::exchange(winding_down_, true)) return;
  // Whoever reads the process's output, such as a person at a pager, may take any time.
  if (stream_.is_standard()) return;
  const ClosingTimes& times = closing_times();
  if (interrupted_ && stream_.peer_address()) {
    arm(now() + times.before_reset);
    return;
  }
  progress_.emplace(times.for_each_unit);
  note_progress(0);
  arm(now() + times.for_each_unit / checks);
}

void Outbox::note_progress(std::size_t part_sent) noexcept {
  part_sent_ = part_sent;
  progress_->restart();
  progress_->start(stream_.native_handle());
}

void Outbox::expire() noexcept {
  // Only TCP tells how much a peer has taken. For other streams, the send itself does.
  const Request* send = progress_ && !idle_ ? Request::awaited_by(*sender_) : nullptr;
  if (send != nullptr && send->done >= part_sent_ + ProgressDeadline::unit)
    note_progress(send->done);

  if (progress_ && !progress_->limit().expired()) {
    arm(now() + closing_times().for_each_unit / checks);
  } else if (!idle_) {
    sender_->cancel();
  }
}

void Outbox::report_loss() const noexcept {
  if (!logs_loss_ || sent_ == taken_ || (error_ && error_seen_)) return;
  if (IoDriver* driver = IoDriver::here(); driver != nullptr && !driver->writer_losses.admit())
    return;
  const std::string cause = error_.message();
  log::warning("a leat::Writer was destroyed with up to {} bytes unsent: {}", taken_ - sent_,
               error_ ? std::string_view(cause) : "await flush() first");
}

void Outbox::rest_if_idle() noexcept {
  if (!idle_ || start_deferred_) return;
  if (starter_.linked()) starter_.unlink();
  if (std::exchange(winding_down_, false)) {
    disarm();
    progress_.reset();
  }
  if (released_) delete this;
}

}  // namespace leat::detail
