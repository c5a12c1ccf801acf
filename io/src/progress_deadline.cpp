#include <algorithm>

#include <leat/io/detail/progress_deadline.hpp>

#include "sockets/send_queue.hpp"

namespace leat::detail {
namespace {

/// How often a socket is looked at in the time that is allowed. Even the first look is put off, so
/// that a send which does not wait pays for none.
constexpr int looks = 32;

}  // namespace

void ProgressDeadline::start(int socket) noexcept {
  started_ = now();
  socket_ = socket;
  taken_.reset();
  if (socket < 0) {
    limit_.reset(Delay(allowed_ - waited_).after(started_));
  } else {
    limit_.reset(TimePoint::max());
    arm(Delay(allowed_ / looks).after(started_));
  }
}

void ProgressDeadline::stop() noexcept {
  disarm();
  waited_ += now() - started_;
}

void ProgressDeadline::count(std::size_t bytes) noexcept {
  moved_ += bytes;
  if (moved_ >= unit) restart();
}

void ProgressDeadline::restart() noexcept {
  waited_ = {};
  moved_ = 0;
}

void ProgressDeadline::expire() noexcept {
  const std::optional<SendQueue> queue = send_queue_of(socket_);
  const TimePoint time = now();
  if (queue && (!taken_ || queue->taken >= *taken_ + std::int64_t{unit})) {
    taken_ = queue->taken;
    started_ = time;
    restart();
  }
  const TimePoint end = Delay(allowed_ - waited_).after(started_);
  if (queue && time < end) {
    arm(std::min(end, Delay(allowed_ / looks).after(time)));
  } else {
    limit_.reset(end);
  }
}

}  // namespace leat::detail
