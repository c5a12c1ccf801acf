#include "client_session.hpp"

#include <leat/runtime/attempt.hpp>
#include <leat/runtime/shield.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/timeout.hpp>
#include <leat/runtime/when.hpp>

namespace leat::http::detail::http2 {
namespace {

constexpr std::int32_t first_window = 256 << 10;
/// After this long with no sign of life a connection gets no more requests. Those on it go on.
constexpr Duration longest_silence = std::chrono::seconds(2);

}  // namespace

ClientSession::ClientSession(AnyStream stream, const ClientOptions& options)
    : Session(Side::client, options.header_size, first_window, {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}}),
      stream_(std::move(stream)),
      transfer_time_(options.transfer_time) {}

Task<> ClientSession::run() {
  // Not in a destructor, where a cancellation would reset a connection that is whole.
  std::ignore = co_await attempt(finally(converse(), [this] { return hang_up(); }));
}

Task<> ClientSession::converse() {
  const auto ends = co_await when_any(write_all(), read_from(stream_));
  const auto& [written, read] = ends;
  const auto guard = lock();
  close(read ? *read : written.value_or(Error()));
}

Task<Error> ClientSession::write_all() {
  const Error failure = co_await write_to(stream_, transfer_time_);
  // A server that has closed may have answered first. The reader soon comes to the end of that.
  if (failure && failure.code() != Errc::timed_out) co_await sleep(longest_silence);
  co_return failure;
}

Task<> ClientSession::hang_up() {
  AnyStream stream = std::move(stream_);
  std::string goodbye;
  {
    const auto guard = lock();
    if (has_ended()) co_return;
    end(NGHTTP2_NO_ERROR);
    goodbye = take_last_output();
  }
  if (goodbye.empty()) co_return;
  std::ignore = co_await attempt(timeout(Duration::zero(), stream.write(goodbye)));
}

void ClientSession::on_settings() noexcept {
  has_settings_ = true;
  has_answered_.set();
}

Task<bool> ClientSession::await_settings() {
  co_await has_answered_.wait();
  const auto guard = lock();
  co_return has_settings_;
}

std::size_t ClientSession::capacity() noexcept {
  const auto guard = lock();
  if (has_ended() || nghttp2_session_check_request_allowed(native()) == 0) return 0;
  if (pinged_at_ && now() - *pinged_at_ >= longest_silence) return 0;
  return nghttp2_session_get_remote_settings(native(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
}

void ClientSession::check_alive() noexcept {
  const auto guard = lock();
  if (pinged_at_ || has_ended()) return;
  pinged_at_ = now();
  ping();
}

void ClientSession::after_input() {
  const auto guard = lock();
  pinged_at_.reset();
}

void ClientSession::throw_lost(const Outgoing& request) {
  Error cause;
  bool was_greeted = false;
  {
    const auto guard = lock();
    cause = failure();
    was_greeted = has_settings_;
  }
  if (!cause) request.fail(Errc::truncated, "the connection ended before the response did");
  if (!was_greeted && cause.code() == Errc::malformed) {
    request.fail(Errc::malformed, "the server does not answer in HTTP/2");
  }
  // The new error ends with the code's own words too.
  const std::string ending = ": " + cause.code().message();
  std::string why = cause.message();
  if (why.ends_with(ending)) why.resize(why.size() - ending.size());
  request.fail(cause.code(), why);
}

}  // namespace leat::http::detail::http2
