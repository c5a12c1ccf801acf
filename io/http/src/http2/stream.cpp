// A stream's life, and its way in. The way out is in stream_output.cpp.

#include "stream.hpp"

#include "wait.hpp"

namespace leat::http::detail::http2 {
namespace {

constexpr std::int32_t widest_window = 4 << 20;

}  // namespace

Stream::Stream(Session& session, const Bounds& bounds) noexcept
    : session_(session),
      bounds_(bounds),
      window_(session.stream_window_),
      progress_(bounds.transfer_time) {}

void Stream::open(std::int32_t id) noexcept {
  id_ = id;
  received_when_late_.all = session_.received_;
  session_.streams_.push_back(*this);
}

void Stream::close(std::optional<std::uint32_t> code) noexcept {
  unlink();
  nghttp2_session_set_stream_user_data(session_.native(), id_, nullptr);
  close_code_ = code;
  cut_input();
  moved_.set();
  on_close();
}

bool Stream::leave(nghttp2_error_code code) noexcept {
  const auto guard = session_.lock();
  session_.spare_window_ += window_ - session_.stream_window_;
  if (!is_open()) return false;
  unlink();
  nghttp2_session_set_stream_user_data(session_.native(), id_, nullptr);
  if (nghttp2_submit_rst_stream(session_.native(), NGHTTP2_FLAG_NONE, id_, code) != 0) {
    // The peer would wait for ever.
    session_.end(NGHTTP2_INTERNAL_ERROR);
  }
  session_.send();
  return true;
}

void Stream::refuse(const Refusal& refusal) noexcept {
  if (!refusal_) refusal_ = refusal;
  arrival_.set();
}

Refusal Stream::input_refusal() const noexcept {
  const auto guard = session_.lock();
  return refusal_;
}

void Stream::take_field(Header field, std::size_t block_size) {
  if (block_size > bounds_.header_size) {
    refuse(field.name == ":path" ? Refusal{414, "the path is longer than the limit"}
                                 : head_too_large);
  } else if (has_head_) {
    append_field(trailer_lines_, field);
  } else {
    on_field(field);
  }
}

void Stream::end_frame(bool is_headers, bool is_last) {
  if (is_headers && !has_head_) has_head_ = on_head(is_last);
  has_all_ = is_last;
  if (is_headers || is_last) arrival_.set();
}

void Stream::take_data(std::string_view bytes) {
  received_ += bytes.size();
  if (received_ > bounds_.body_size) refuse(body_too_large);
  if (refusal_) return;
  inbox_ += bytes;
  if (takes_without_reading_) {
    check_memory(nghttp2_session_consume_stream(session_.native(), id_, bytes.size()));
  } else {
    unacknowledged_ += bytes.size();
  }
  arrival_.set();
}

void Stream::take_without_reading(bool takes, std::uint64_t body_size) noexcept {
  takes_without_reading_ = takes;
  bounds_.body_size = body_size;
}

void Stream::cut_input() noexcept {
  is_cut_ = true;
  arrival_.set();
}

Task<std::string_view> Stream::read() {
  co_await leat::detail::Checkpoint();
  while (true) {
    if (const std::optional<std::string_view> piece = take_piece()) co_return *piece;
    Waited waited{};
    {
      const auto waiting = progress_.waiting();
      waited = co_await wait_for(arrival_, progress_.limit());
    }
    if (waited == Waited::resumed) progress_.restart();
    if (waited == Waited::late) judge_slow_input();
  }
}

std::optional<std::string_view> Stream::take_piece() {
  const auto guard = session_.lock();
  piece_.clear();
  if (refusal_) return piece_;
  if (!inbox_.empty()) {
    if (!has_all_ && is_open()) {
      check_memory(nghttp2_session_consume_stream(session_.native(), id_, unacknowledged_));
      session_.send();
    }
    unacknowledged_ = 0;
    piece_.swap(inbox_);
    bounds_.allows_any_pace ? progress_.restart() : progress_.count(piece_.size());
  } else if (has_all_) {
    if (!trailer_lines_.empty()) trailers_ = Headers(ValidLines{std::exchange(trailer_lines_, {})});
  } else if (is_cut_) {
    refusal_ = body_cut_short;
  } else {
    arrival_.reset();
    widen_window();
    return std::nullopt;
  }
  return piece_;
}

// A reader that has used up a whole window and waits for more is held back by the round trips.
void Stream::widen_window() {
  if (received_ < static_cast<std::uint64_t>(window_)) return;
  if (window_ > widest_window / 2 || window_ > session_.spare_window_) return;
  check_memory(nghttp2_session_set_local_window_size(session_.native(), NGHTTP2_FLAG_NONE, id_,
                                                     2 * window_));
  session_.spare_window_ -= window_;
  window_ *= 2;
  session_.send();
}

// Many streams on a slow link get little each, which is no fault while they get something.
void Stream::judge_slow_input() noexcept {
  const auto guard = session_.lock();
  const Traffic traffic{received_, session_.received_};
  const Traffic before = std::exchange(received_when_late_, traffic);
  if (traffic.own > before.own && traffic.was_crowded(before)) {
    progress_.restart();
  } else if (!has_all_) {
    refuse(body_too_slow);
  }
}

}  // namespace leat::http::detail::http2
