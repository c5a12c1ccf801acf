#include "session.hpp"

#include <algorithm>
#include <new>
#include <vector>

#include <fmt/format.h>

#include <leat/io/detail/progress_deadline.hpp>
#include <leat/runtime/attempt.hpp>

#include "limited_write.hpp"
#include "stream.hpp"

namespace leat::http::detail::http2 {
namespace {

/// With one more frame, the output is about as much as a peer must take in `transfer_time`.
constexpr std::size_t full_output = leat::detail::ProgressDeadline::unit - frame_size;
/// A connection with no streams keeps no larger buffer.
constexpr std::size_t idle_capacity = 4096;
constexpr std::int32_t connection_window = 1 << 30;

/// Headers that are too large fail their own stream. But they must still be decoded, and a few
/// bytes can stand for megabytes, so far past the limit they end the connection.
std::size_t most_decoded(std::size_t header_size) noexcept {
  return 4 * std::clamp<std::size_t>(header_size, frame_size, INT32_MAX);
}

std::string_view text_of(const std::uint8_t* bytes, std::size_t size) noexcept {
  return {reinterpret_cast<const char*>(bytes), size};
}

bool is_of_a_message(const nghttp2_frame_hd& frame) noexcept {
  return frame.type == NGHTTP2_HEADERS || frame.type == NGHTTP2_DATA;
}

bool ends_stream(const nghttp2_frame_hd& frame) noexcept {
  return is_of_a_message(frame) && (frame.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

Error broken_protocol(std::string_view how) {
  return {Errc::malformed, fmt::format("the peer broke the rules of HTTP/2: {}", how)};
}

}  // namespace

void check_memory(std::int64_t result) {
  if (result == NGHTTP2_ERR_NOMEM) throw std::bad_alloc();
}

/// What nghttp2 calls.
struct Session::Callbacks {
  static void begin_headers(Session& self, const nghttp2_frame* frame) {
    self.block_size_ = 0;
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST) return;
    self.frames_.earn();
    self.on_new_stream(frame->hd.stream_id);
  }

  static void header(Session& self, const nghttp2_frame* frame, const std::uint8_t* name,
                     std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                     std::uint8_t /*flags*/) {
    // As HTTP/1.1 would write it, so that the limit is the same.
    self.block_size_ += name_size + value_size + 4;
    if (self.block_size_ > self.most_block_size_) return self.refuse_excess(head_too_large.reason);
    if (Stream* stream = self.find(frame->hd.stream_id)) {
      stream->take_field({text_of(name, name_size), text_of(value, value_size)}, self.block_size_);
    }
  }

  // Without this, nghttp2 1.67 and later drop the header and pass the rest of the message on.
  static int invalid_header(nghttp2_session* /*native*/, const nghttp2_frame* /*frame*/,
                            nghttp2_rcbuf* /*name*/, nghttp2_rcbuf* /*value*/,
                            std::uint8_t /*flags*/, void* /*session*/) noexcept {
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  }

  static void data(Session& self, std::uint8_t /*flags*/, std::int32_t id,
                   const std::uint8_t* bytes, std::size_t size) {
    self.received_ += size;
    check_memory(nghttp2_session_consume_connection(self.native(), size));
    if (Stream* stream = self.find(id)) stream->take_data(text_of(bytes, size));
  }

  static void frame_received(Session& self, const nghttp2_frame* frame) {
    const bool is_answer = (frame->hd.flags & NGHTTP2_FLAG_ACK) != 0;
    if (frame->hd.type == NGHTTP2_SETTINGS && !is_answer) self.on_settings();
    if (frame->hd.type == NGHTTP2_PING && is_answer) self.on_ping_answered();
    Stream* stream = is_of_a_message(frame->hd) ? self.find(frame->hd.stream_id) : nullptr;
    if (stream == nullptr) return;
    stream->end_frame(frame->hd.type == NGHTTP2_HEADERS, ends_stream(frame->hd));
  }

  // nghttp2 closes the stream only once its reset has been sent, which the peer can put off.
  static void invalid_frame(Session& self, const nghttp2_frame* frame, int /*error*/) {
    if (is_of_a_message(frame->hd))
      stream_closed(self, frame->hd.stream_id, NGHTTP2_PROTOCOL_ERROR);
  }

  static void frame_sent(Session& self, const nghttp2_frame* frame) {
    if (is_of_a_message(frame->hd)) self.frames_.earn();
    if (ends_stream(frame->hd)) {
      if (Stream* stream = self.find(frame->hd.stream_id)) stream->note_end_sent();
    }
    // This is how nghttp2 reports most of the faults that it finds.
    if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code != NGHTTP2_NO_ERROR) {
      self.close(broken_protocol(nghttp2_http2_strerror(frame->goaway.error_code)));
    }
  }

  static void stream_closed(Session& self, std::int32_t id, std::uint32_t code) {
    if (Stream* stream = self.find(id)) stream->close(code);
  }

  /// No exception may pass through nghttp2. A failure also stops it reading the rest of the input.
  template <auto callback, class... Args>
  static int guarded(nghttp2_session* /*native*/, Args... args, void* session) noexcept {
    Session& self = *static_cast<Session*>(session);
    try {
      callback(self, args...);
    } catch (...) {
      self.failure_ = Error(std::current_exception());
    }
    return self.failure_ && self.is_receiving_ ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
  }

  template <auto callback, class... Args>
  static constexpr auto adapt(void (* /*signature*/)(Session&, Args...)) noexcept {
    return &guarded<callback, Args...>;
  }
  template <auto callback>
  static constexpr auto for_c() noexcept {
    return adapt<callback>(callback);
  }

  static auto make() {
    nghttp2_session_callbacks* all = nullptr;
    check_memory(nghttp2_session_callbacks_new(&all));
    nghttp2_session_callbacks_set_on_begin_headers_callback(all, for_c<begin_headers>());
    nghttp2_session_callbacks_set_on_header_callback(all, for_c<header>());
    nghttp2_session_callbacks_set_on_invalid_header_callback2(all, invalid_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(all, for_c<data>());
    nghttp2_session_callbacks_set_on_frame_recv_callback(all, for_c<frame_received>());
    nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(all, for_c<invalid_frame>());
    nghttp2_session_callbacks_set_on_frame_send_callback(all, for_c<frame_sent>());
    nghttp2_session_callbacks_set_on_stream_close_callback(all, for_c<stream_closed>());
    return std::unique_ptr<nghttp2_session_callbacks, void (*)(nghttp2_session_callbacks*)>(
        all, nghttp2_session_callbacks_del);
  }
};

Session::Session(Side side, std::size_t header_size, std::int32_t stream_window,
                 std::initializer_list<nghttp2_settings_entry> own)
    : frames_(side == Side::server ? NGHTTP2_CLIENT_MAGIC_LEN : 0),
      most_block_size_(most_decoded(header_size)),
      stream_window_(stream_window) {
  nghttp2_option* options = nullptr;
  check_memory(nghttp2_option_new(&options));
  const leat::detail::OnExit free_options([&] { nghttp2_option_del(options); });
  nghttp2_option_set_no_auto_window_update(options, 1);
  nghttp2_option_set_no_closed_streams(options, 1);
  nghttp2_option_set_max_send_header_block_length(options, INT32_MAX);
  nghttp2_option_set_max_continuations(options, most_block_size_ / frame_size);
  // The server has a limit of its own on resets, which follows virtual time too.
  nghttp2_option_set_stream_reset_rate_limit(options, UINT32_MAX, UINT32_MAX);
#if NGHTTP2_VERSION_NUM >= 0x014300
  // `FrameAllowance` does this job, and grows with an honest peer's traffic.
  nghttp2_option_set_glitch_rate_limit(options, UINT32_MAX, UINT32_MAX);
#endif
  // Some servers pad their values, which HTTP/1.1 allows.
  nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options,
                                                                   side == Side::client ? 1 : 0);

  const auto make =
      side == Side::client ? nghttp2_session_client_new2 : nghttp2_session_server_new2;
  nghttp2_session* made = nullptr;
  check_memory(make(&made, Callbacks::make().get(), this, options));
  native_.reset(made);

  std::vector<nghttp2_settings_entry> settings(own);
  settings.push_back({NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE,
                      static_cast<std::uint32_t>(std::min<std::size_t>(header_size, INT32_MAX))});
  settings.push_back(
      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, static_cast<std::uint32_t>(stream_window)});
  check_memory(nghttp2_submit_settings(made, NGHTTP2_FLAG_NONE, settings.data(), settings.size()));
  check_memory(
      nghttp2_session_set_local_window_size(made, NGHTTP2_FLAG_NONE, 0, connection_window));
  send();
}

Stream* Session::find(std::int32_t id) const noexcept {
  return static_cast<Stream*>(nghttp2_session_get_stream_user_data(native(), id));
}

Fields& Session::new_fields() noexcept {
  fields_.clear();
  return fields_;
}

void Session::receive(std::string_view bytes) {
  {
    const auto guard = lock();
    if (has_ended_) return;
    is_receiving_ = true;
    const auto result = nghttp2_session_mem_recv(
        native(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
    is_receiving_ = false;
    if (result == NGHTTP2_ERR_FLOODED || !frames_.admit(bytes)) {
      refuse_excess("too many frames that carry nothing");
    }
    if (result < 0 && !failure_) {
      failure_ = broken_protocol(nghttp2_strerror(static_cast<int>(result)));
    }
    if (failure_) end_for_failure();
  }
  // First, so that the tasks which this starts can add to the same write.
  after_input();
  const auto guard = lock();
  send();
}

Task<Error> Session::read_from(AnyStream& stream) {
  while (true) {
    const Result<Buffer> buffer = co_await attempt(stream.receive());
    if (!buffer || buffer->empty()) co_return buffer.failure();
    receive(buffer->view());
  }
}

void Session::send() noexcept {
  if (has_ended_) return;
  if (!failure_) fill_output(full_output);
  if (failure_) return end_for_failure();
  if (nghttp2_session_want_read(native()) == 0 && nghttp2_session_want_write(native()) == 0) {
    close({});
  }
}

void Session::fill_output(std::size_t most) noexcept {
  const bool was_empty = output_.empty();
  try {
    while (output_.size() < most) {
      const std::uint8_t* bytes = nullptr;
      const auto size = nghttp2_session_mem_send(native(), &bytes);
      check_memory(size);
      if (size < 0) close({});
      if (size <= 0) break;
      output_ += text_of(bytes, static_cast<std::size_t>(size));
    }
  } catch (const std::bad_alloc&) {
    close(Error(std::current_exception()));
  }
  if (was_empty && !output_.empty()) has_output_.set();
}

void Session::ping() noexcept {
  nghttp2_submit_ping(native(), NGHTTP2_FLAG_NONE, nullptr);
  send();
}

bool Session::next_output(std::string& sent) noexcept {
  const auto guard = lock();
  sent.clear();
  sent.swap(output_);
  if (has_ended_) return !sent.empty();
  has_output_.reset();
  if (streams_.empty() && output_.capacity() > idle_capacity) std::string().swap(output_);
  send();
  return true;
}

Task<Error> Session::write_to(AnyStream& stream, Duration transfer_time) {
  std::string bytes;
  while (true) {
    co_await has_output_.wait();
    if (!next_output(bytes)) co_return Error();
    if (bytes.empty()) continue;
    is_mid_write_ = true;
    LimitedWrite write(stream, bytes, transfer_time);
    const Error failure = co_await write;
    if (failure) co_return failure;
    is_mid_write_ = false;
    if (bytes.capacity() > idle_capacity && !has_output_.is_set()) std::string().swap(bytes);
  }
}

std::string Session::take_last_output() noexcept {
  return is_mid_write_ ? std::string() : std::exchange(output_, {});
}

void Session::end(nghttp2_error_code code) noexcept {
  if (has_ended_) return;
  close({});
  // From here on nghttp2 drops every other frame, so this adds little to a full output.
  nghttp2_session_terminate_session(native(), code);
  fill_output(SIZE_MAX);
}

void Session::end_for_failure() noexcept {
  const std::error_code code = failure_.code();
  if (code == Errc::too_large) return end(NGHTTP2_ENHANCE_YOUR_CALM);
  end(code == Errc::malformed ? NGHTTP2_PROTOCOL_ERROR : NGHTTP2_INTERNAL_ERROR);
}

void Session::close(Error failure) noexcept {
  if (std::exchange(has_ended_, true)) return;
  if (!failure_) failure_ = std::move(failure);
  while (!streams_.empty()) streams_.front().close(std::nullopt);
  has_output_.set();
  on_end();
}

void Session::refuse_excess(std::string_view why) noexcept {
  if (!failure_) failure_ = {Errc::too_large, why};
}

void Session::end_input() noexcept {
  for (Stream& stream : streams_) stream.cut_input();
}

}  // namespace leat::http::detail::http2
