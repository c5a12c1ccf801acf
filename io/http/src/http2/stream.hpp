#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <leat/http/body.hpp>
#include <leat/io/detail/progress_deadline.hpp>

#include "refusal.hpp"
#include "session.hpp"

namespace leat::http::detail::http2 {

/// One request and its response, as far as client and server are alike: a body with its trailers on
/// the way in, and another on the way out. One task may read while another writes.
class Stream : public leat::detail::ListNode {
 public:
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

 protected:
  struct Bounds {
    std::size_t header_size;
    std::uint64_t body_size;
    Duration transfer_time;
    /// Whether `transfer_time` limits only a silence of the incoming body.
    bool allows_any_pace = false;
  };

  Stream(Session& session, const Bounds& bounds) noexcept;
  /// The derived class must have called `leave`, since callbacks may come from another thread.
  virtual ~Stream() = default;

  // These take the lock themselves.

  /// The next piece of the body. Empty at the end, and from a refusal on.
  /// Cancellation: the piece is either delivered or kept.
  Task<std::string_view> read();
  /// Why the incoming message is not taken, if that is so.
  [[nodiscard]] Refusal input_refusal() const noexcept;
  /// Empty until `read` has come to the end.
  [[nodiscard]] const Headers& input_trailers() const noexcept { return trailers_; }

  /// Sends the rest of the body that was given to `provide`, and fails as its producer does. False
  /// if the peer has gone or is too slow. Cancellation, and failure: the body never gets its end.
  Task<bool> send_body(const Body& body);
  /// The same for a message with no body.
  Task<bool> await_sent();
  /// Whether the whole message is in the session's output.
  [[nodiscard]] bool has_sent_all() const noexcept;
  [[nodiscard]] std::uint64_t size_sent() const noexcept;
  /// Resets the stream with `code` if it is still open, and says whether it was.
  bool leave(nghttp2_error_code code) noexcept;

  // These need the lock.

  void open(std::int32_t id) noexcept;
  [[nodiscard]] std::int32_t id() const noexcept { return id_; }
  [[nodiscard]] bool is_open() const noexcept { return linked(); }
  /// What it was closed with. Empty if it ended with the connection.
  [[nodiscard]] std::optional<std::uint32_t> close_code() const noexcept { return close_code_; }
  [[nodiscard]] bool has_head() const noexcept { return has_head_; }
  [[nodiscard]] const Refusal& refused() const noexcept { return refusal_; }
  void refuse(const Refusal& refusal) noexcept;
  [[nodiscard]] bool has_sent_end() const noexcept { return has_sent_end_; }
  [[nodiscard]] bool has_stalled() const noexcept { return has_stalled_; }
  /// Set by whatever arrives, and by the stream's end.
  Event& arrival() noexcept { return arrival_; }

  /// What nghttp2 is to take `body` from. It borrows the body until `send_body` has ended.
  nghttp2_data_provider provide(const Body& body) noexcept;
  /// Lets the peer send up to `body_size` whether or not it is read, or ends that.
  void take_without_reading(bool takes, std::uint64_t body_size) noexcept;

  virtual void on_field(Header field) = 0;
  /// The headers have ended, and with `is_last` the message has. False for an interim response.
  virtual bool on_head(bool is_last) = 0;
  /// The peer or the connection has closed the stream.
  virtual void on_close() noexcept {}

 private:
  friend Session;
  class Writer;

  /// How many bytes of bodies have moved in one direction.
  struct Traffic {
    std::uint64_t own = 0;
    std::uint64_t all = 0;

    /// Whether the other streams have kept the connection busy since `before`.
    [[nodiscard]] bool was_crowded(const Traffic& before) const noexcept {
      return (all - own) - (before.all - before.own) >= leat::detail::ProgressDeadline::unit;
    }
  };

  // What the session calls.
  void take_field(Header field, std::size_t block_size);
  void take_data(std::string_view bytes);
  void end_frame(bool is_headers, bool is_last);
  void cut_input() noexcept;
  void note_end_sent() noexcept;
  void close(std::optional<std::uint32_t> code) noexcept;

  /// Empty if there is nothing yet.
  std::optional<std::string_view> take_piece();
  void widen_window();
  void judge_slow_input() noexcept;

  static ssize_t fill_frame(nghttp2_session* native, std::int32_t id, std::uint8_t* room,
                            std::size_t size, std::uint32_t* flags, nghttp2_data_source* source,
                            void* session) noexcept;
  ssize_t fill(std::span<char> room, std::uint32_t& flags);
  /// Offers `bytes`, and with `trailers` the end of the body. `await_sent` must follow.
  void offer(std::string_view bytes, std::optional<Headers> trailers);
  [[nodiscard]] bool is_sent() const noexcept;
  [[nodiscard]] bool is_starved(const Traffic& before) const noexcept;

  Session& session_;
  Bounds bounds_;
  std::int32_t id_ = 0;
  std::optional<std::uint32_t> close_code_;

  // The way in.
  Event arrival_;
  Refusal refusal_;
  bool has_head_ = false;
  bool has_all_ = false;
  bool is_cut_ = false;
  bool takes_without_reading_ = false;
  std::string inbox_;
  std::string piece_;
  std::string trailer_lines_;
  Headers trailers_;
  std::uint64_t received_ = 0;
  /// The bytes in the inbox that still take up the window.
  std::size_t unacknowledged_ = 0;
  std::int32_t window_;
  leat::detail::ProgressDeadline progress_;
  Traffic received_when_late_;

  // The way out.
  /// Set when all that was offered has been sent, or `wake_at_` bytes have.
  Event moved_;
  std::string_view unsent_;
  /// There while nothing is to follow `unsent_`, as in a message that has no body.
  std::optional<Headers> last_trailers_{std::in_place};
  std::uint64_t sent_ = 0;
  std::uint64_t wake_at_ = 0;
  bool has_sent_end_ = false;
  bool has_stalled_ = false;
};

}  // namespace leat::http::detail::http2
