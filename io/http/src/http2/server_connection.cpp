#include "server_connection.hpp"

#include <algorithm>

#include <leat/runtime/sleep.hpp>
#include <leat/runtime/timeout.hpp>
#include <leat/runtime/when.hpp>

#include "hold_up.hpp"
#include "server/ending.hpp"

namespace leat::http::detail::http2 {
namespace {

using namespace std::chrono_literals;
using leat::detail::Delay;

/// How long a client has to answer the warning, and to read the last frames.
constexpr Duration longest_round_trip = 1s;

std::uint32_t stream_limit(const Limits& limits) noexcept {
  return static_cast<std::uint32_t>(std::min<std::size_t>(limits.max_streams, INT32_MAX));
}

}  // namespace

ServerConnection::ServerConnection(Service& service, Service::Member& member, AnyStream& stream)
    : Session(Side::server, service.limits.header_size, NGHTTP2_INITIAL_WINDOW_SIZE,
              {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, stream_limit(service.limits)},
               {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1}}),
      service_(service),
      stream_(stream),
      peer_(stream.peer_address()),
      handlers_(stream_limit(service.limits), "an earlier handler of an HTTP/2 connection"),
      resets_(static_cast<double>(service.limits.resets_per_second),
              service.limits.resets_per_second),
      next_check_(member.idle_limit) {
  has_no_tasks_.set();
}

Task<> ServerConnection::serve(Service& service, Service::Member& member, AnyStream& stream,
                               std::string_view first_bytes) {
  ServerConnection self(service, member, stream);
  co_await with_scope([&](Scope& scope) { return self.run(scope, first_bytes); });
}

Task<> ServerConnection::run(Scope& scope, std::string_view first_bytes) {
  scope_ = &scope;
  receive(first_bytes);
  const auto ends = co_await when_any(write_to(stream_, service_.limits.transfer_time), listen(),
                                      enforce_time_limits());
  {
    const auto guard = lock();
    close({});
  }
  const std::optional<Error>& written = std::get<0>(ends);
  if (written && !*written) {
    const Timed<> finished = co_await timeout(longest_round_trip, has_no_tasks_.wait());
    if (!finished.timed_out()) co_return;
  }
  break_off(stream_);
}

void ServerConnection::on_new_stream(std::int32_t id) {
  // In this order, since a stream must not be destroyed under the lock.
  arriving_.emplace_back();
  arriving_.back() = std::make_unique<ServerStream>(*this, service_, id);
}

void ServerConnection::after_input() {
  // Blocks of headers never interleave, so only the last can be unfinished.
  std::unique_ptr<ServerStream> unfinished;
  for (std::unique_ptr<ServerStream>& stream : arriving_) {
    if (!stream || !stream->is_open()) continue;
    if (stream->has_head()) {
      scope_->spawn(&ServerConnection::run_stream, this, std::move(stream));
      if (tasks_++ == 0) has_no_tasks_.reset();
    } else if (&stream == &arriving_.back()) {
      unfinished = std::move(stream);
    }
  }
  arriving_.clear();

  if (unfinished) {
    if (std::exchange(awaited_head_, unfinished->id()) != unfinished->id()) awaited_since_ = now();
    arriving_.push_back(std::move(unfinished));
  } else if (has_preface_) {
    awaited_head_.reset();
  }
  check_by(timeout_time());
}

Task<> ServerConnection::run_stream(std::unique_ptr<ServerStream> stream) {
  const leat::detail::OnExit done([&] {
    stream.reset();
    if (--tasks_ > 0) return;
    has_no_tasks_.set();
    idle_since_ = now();
    check_by(timeout_time());
  });
  co_await stream->serve();
}

void ServerConnection::count_reset() noexcept {
  if (!resets_.try_acquire()) refuse_excess("too many resets");
}

Task<> ServerConnection::listen() {
  const Error ending = co_await read_from(stream_);
  if (!may_be_half_closed(ending)) co_return;
  {
    const auto guard = lock();
    end_input();
  }
  // A client that has left answers a ping with a reset, and then the next write fails.
  for (Duration pause = 1ms;; pause = std::min<Duration>(2 * pause, 250ms)) {
    const Timed<> finished = co_await timeout(pause, has_no_tasks_.wait());
    const auto guard = lock();
    if (!finished.timed_out()) {
      end(NGHTTP2_NO_ERROR);
      break;
    }
    // Pings that could not leave would only pile up.
    if (nghttp2_session_get_outbound_queue_size(native()) == 0) ping();
  }
  co_await sleep(Duration::max());
}

Task<> ServerConnection::enforce_time_limits() {
  while (true) {
    check_time_limits();
    co_await sleep_until(next_check_);
    // What the client sent meanwhile has yet to be read.
    if (was_held_up(next_check_)) co_await sleep(usual_delay);
  }
}

void ServerConnection::check_time_limits() noexcept {
  if (service_.draining() && phase_ == Phase::serving) {
    tasks_ > 0 ? send_first_goaway() : take_no_more_streams();
  }
  if (now() >= end_of_warning_) take_no_more_streams();
  const auto guard = lock();
  if (now() >= timeout_time()) end(NGHTTP2_NO_ERROR);
  next_check_.reset(has_ended() ? TimePoint::max() : std::min(end_of_warning_, timeout_time()));
}

TimePoint ServerConnection::timeout_time() const noexcept {
  if (awaited_head_) return Delay(service_.limits.header_time).after(awaited_since_);
  return tasks_ > 0 ? TimePoint::max() : Delay(service_.limits.idle_time).after(idle_since_);
}

// Moving the timer for each request would cost more than a check that finds nothing to do.
void ServerConnection::check_by(TimePoint time) noexcept {
  if (time < next_check_.time()) next_check_.reset(time);
}

void ServerConnection::send_first_goaway() noexcept {
  phase_ = Phase::warned;
  end_of_warning_ = now() + longest_round_trip;
  const auto guard = lock();
  nghttp2_submit_shutdown_notice(native());
  ping();
}

void ServerConnection::on_ping_answered() noexcept {
  if (phase_ != Phase::warned) return;
  end_of_warning_ = now();
  check_by(end_of_warning_);
}

void ServerConnection::take_no_more_streams() noexcept {
  if (std::exchange(phase_, Phase::finishing) == Phase::finishing) return;
  end_of_warning_ = TimePoint::max();
  const auto guard = lock();
  nghttp2_submit_goaway(native(), NGHTTP2_FLAG_NONE,
                        nghttp2_session_get_last_proc_stream_id(native()), NGHTTP2_NO_ERROR,
                        nullptr, 0);
  send();
}

}  // namespace leat::http::detail::http2
