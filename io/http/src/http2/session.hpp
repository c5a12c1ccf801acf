#pragma once

// One HTTP/2 connection, as far as client and server are alike. nghttp2 keeps the protocol's state.
// One task feeds it the input, and another sends what it has put in the output.
//
// Invariants:
// - The session and its streams are touched only under its lock. nghttp2's callbacks, and so the
//   `on_` functions of both, run with that held. No code of the user's does.
// - Whoever gives nghttp2 something to send calls `send` before unlocking, but never in a callback.
// - The output is bounded. What does not fit stays with the task that wrote it, which waits.
// - The connection's window is given back as data arrives, and a stream's only as that is read. So
//   a stream that nobody reads holds up no other.

#include <nghttp2/nghttp2.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include <leat/io/any_stream.hpp>
#include <leat/runtime/detail/list.hpp>
#include <leat/runtime/detail/lock.hpp>
#include <leat/runtime/event.hpp>

#include "fields.hpp"
#include "frame_allowance.hpp"

namespace leat::http::detail::http2 {

using leat::detail::Error;

class Stream;

/// The largest payload of a frame.
inline constexpr std::size_t frame_size = std::size_t{16} * 1024;

/// Throws for a result of nghttp2's that means it has no memory. Any other error is about a stream
/// or a session that has ended, which their owners learn of anyway.
void check_memory(std::int64_t result);

class Session {
 public:
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  [[nodiscard]] leat::detail::Guard lock() noexcept { return leat::detail::Guard(lock_); }

  // The rest need the lock, unless they say otherwise.

  [[nodiscard]] nghttp2_session* native() const noexcept { return native_.get(); }
  /// An empty block, which lasts until the next call.
  Fields& new_fields() noexcept;
  /// Moves frames to the output while that has room.
  void send() noexcept;
  void ping() noexcept;

  /// Whether the streams are closed and no more input is taken, and why if that was a failure.
  [[nodiscard]] bool has_ended() const noexcept { return has_ended_; }
  [[nodiscard]] const Error& failure() const noexcept { return failure_; }

 protected:
  enum class Side : bool { client, server };

  /// Queues the first SETTINGS: `own`, and those for the size of headers and of a stream's window.
  Session(Side side, std::size_t header_size, std::int32_t stream_window,
          std::initializer_list<nghttp2_settings_entry> own);
  virtual ~Session() = default;

  /// These three take the lock themselves.
  void receive(std::string_view bytes);
  /// Receives until the input ends, and gives the error with which it did, if any.
  Task<Error> read_from(AnyStream& stream);
  /// Sends the output until the session has ended, or gives the error that stopped it.
  Task<Error> write_to(AnyStream& stream, Duration transfer_time);

  /// Ends the session with a GOAWAY, which is the last frame in the output.
  void end(nghttp2_error_code code) noexcept;
  /// Ends it without a word.
  void close(Error failure) noexcept;
  /// For a callback: the peer is past a limit, so the session ends when nghttp2 has returned.
  void refuse_excess(std::string_view why) noexcept;
  /// Tells the streams that nothing more will arrive, though they can still send.
  void end_input() noexcept;
  /// What has not been sent. Empty if a write was cut short, since it could not follow that.
  std::string take_last_output() noexcept;

  /// The peer has opened a stream.
  virtual void on_new_stream(std::int32_t /*id*/) {}
  virtual void on_settings() noexcept = 0;
  virtual void on_ping_answered() noexcept {}
  virtual void on_end() noexcept {}
  /// Called without the lock, after some input has been taken.
  virtual void after_input() = 0;

 private:
  friend Stream;
  struct Callbacks;

  struct Delete {
    void operator()(nghttp2_session* session) const noexcept { nghttp2_session_del(session); }
  };

  [[nodiscard]] Stream* find(std::int32_t id) const noexcept;
  void end_for_failure() noexcept;
  void fill_output(std::size_t most) noexcept;
  /// Takes the lock, and swaps the output with `sent`. False if there will never be more.
  bool next_output(std::string& sent) noexcept;

  leat::detail::Lock lock_;
  std::unique_ptr<nghttp2_session, Delete> native_;
  /// Those that are open.
  leat::detail::List<Stream> streams_;
  Fields fields_;

  std::string output_;
  /// Also set once the session has ended.
  Event has_output_;
  bool is_mid_write_ = false;

  bool is_receiving_ = false;
  FrameAllowance frames_;
  /// What the block of headers that is arriving has expanded to, and the limit on that.
  std::size_t block_size_ = 0;
  const std::size_t most_block_size_;

  /// What a stream's window starts as, and how much all of them together may still grow.
  const std::int32_t stream_window_;
  std::int32_t spare_window_ = 8 << 20;
  /// The bytes of all bodies.
  std::uint64_t received_ = 0;
  std::uint64_t sent_ = 0;

  bool has_ended_ = false;
  Error failure_;
};

}  // namespace leat::http::detail::http2
