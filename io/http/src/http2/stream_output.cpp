// A stream's way out. Nothing is queued here: nghttp2 copies from the writer's own bytes as the
// peer's windows and the session's output have room, and the writer waits for that.

#include <new>

#include <leat/runtime/attempt.hpp>

#include "body_tally.hpp"
#include "stream.hpp"
#include "wait.hpp"

namespace leat::http::detail::http2 {

class Stream::Writer final : public BodyWriter {
 public:
  Writer(Stream& stream, std::optional<std::uint64_t> length) noexcept
      : stream_(stream), tally_(length) {}

  Task<> write(Bytes bytes) override {
    co_await leat::detail::Checkpoint();
    if (!tally_.begin_write(bytes.size())) co_return;
    stream_.offer({bytes.data(), bytes.size()}, std::nullopt);
    const bool was_sent = co_await stream_.await_sent();
    peer_is_lost_ = !was_sent;
    if (peer_is_lost_) BodyTally::fail_for_lost_peer();
    tally_.end_write(bytes.size());
  }

  void add_trailer(std::string_view name, std::string_view value) override {
    trailers_.add(name, value);
  }

  Task<bool> send(const Body& body) {
    const Result<> produced = co_await attempt(body.write_to(*this));
    if (peer_is_lost_) co_return false;
    if (!produced) produced.failure().raise();
    tally_.check_whole();
    stream_.offer({}, end_to_end(trailers_));
    co_return co_await stream_.await_sent();
  }

 private:
  Stream& stream_;
  BodyTally tally_;
  Headers trailers_;
  bool peer_is_lost_ = false;
};

nghttp2_data_provider Stream::provide(const Body& body) noexcept {
  unsent_ = body.bytes();
  if (body.is_streamed()) last_trailers_.reset();
  return {.source = {}, .read_callback = fill_frame};
}

Task<bool> Stream::send_body(const Body& body) {
  if (!body.is_streamed()) co_return co_await await_sent();
  Writer writer(*this, body.length());
  co_return co_await writer.send(body);
}

void Stream::offer(std::string_view bytes, std::optional<Headers> trailers) {
  const auto guard = session_.lock();
  if (is_open()) check_memory(nghttp2_session_resume_data(session_.native(), id_));
  unsent_ = bytes;
  last_trailers_ = std::move(trailers);
  session_.send();
}

bool Stream::is_sent() const noexcept {
  return last_trailers_ ? has_sent_end_ : unsent_.empty();
}

Task<bool> Stream::await_sent() {
  const leat::detail::OnExit take_back([this] {
    const auto guard = session_.lock();
    if (is_sent()) return;
    unsent_ = {};
    last_trailers_.reset();
  });
  while (true) {
    Traffic before;
    {
      const auto guard = session_.lock();
      if (is_sent()) co_return true;
      if (!is_open() || has_stalled_) co_return false;
      before = {sent_, session_.sent_};
      wake_at_ = sent_ + leat::detail::ProgressDeadline::unit;
      moved_.reset();
    }
    Deadline limit(bounds_.transfer_time);
    const Waited waited = co_await wait_for(moved_, limit);
    const auto guard = session_.lock();
    has_stalled_ = waited == Waited::late && is_starved(before);
  }
}

// With both windows open it waits for the socket, on which the session has a limit of its own.
bool Stream::is_starved(const Traffic& before) const noexcept {
  const bool has_window = nghttp2_session_get_stream_remote_window_size(session_.native(), id_) > 0;
  if (has_window && nghttp2_session_get_remote_window_size(session_.native()) > 0) return false;
  const bool gets_a_share = has_window || sent_ > before.own;
  return !gets_a_share || !Traffic{sent_, session_.sent_}.was_crowded(before);
}

ssize_t Stream::fill_frame(nghttp2_session* /*native*/, std::int32_t id, std::uint8_t* room,
                           std::size_t size, std::uint32_t* flags, nghttp2_data_source* /*source*/,
                           void* session) noexcept {
  Stream* stream = static_cast<Session*>(session)->find(id);
  if (stream == nullptr) return NGHTTP2_ERR_DEFERRED;
  try {
    return stream->fill({reinterpret_cast<char*>(room), size}, *flags);
  } catch (const std::bad_alloc&) {
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  }
}

ssize_t Stream::fill(std::span<char> room, std::uint32_t& flags) {
  if (unsent_.empty() && !last_trailers_) return NGHTTP2_ERR_DEFERRED;
  const std::size_t size = unsent_.copy(room.data(), room.size());
  unsent_.remove_prefix(size);
  sent_ += size;
  session_.sent_ += size;
  if (unsent_.empty() || sent_ >= wake_at_) moved_.set();
  if (unsent_.empty() && last_trailers_) {
    flags |= NGHTTP2_DATA_FLAG_EOF;
    if (!last_trailers_->empty()) {
      flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      Fields& fields = session_.new_fields();
      fields.add(*last_trailers_);
      check_memory(nghttp2_submit_trailer(session_.native(), id_, fields.data(), fields.size()));
    }
  }
  return static_cast<ssize_t>(size);
}

void Stream::note_end_sent() noexcept {
  has_sent_end_ = true;
  moved_.set();
}

bool Stream::has_sent_all() const noexcept {
  const auto guard = session_.lock();
  return has_sent_end_;
}

std::uint64_t Stream::size_sent() const noexcept {
  const auto guard = session_.lock();
  return sent_;
}

}  // namespace leat::http::detail::http2
