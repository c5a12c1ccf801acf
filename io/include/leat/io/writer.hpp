#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include <leat/io/any_stream.hpp>
#include <leat/io/bytes.hpp>
#include <leat/io/stream.hpp>

namespace leat {

struct WriterOptions {
  /// How many bytes may gather behind the send that is under way. A larger write is taken alone.
  std::size_t capacity = std::size_t{64} * 1024;
  /// Whether bytes that are never sent are logged. Turn it off where their loss is reported in
  /// another way, as by the failure of the requests that they belong to.
  bool logs_loss = true;
};

namespace detail {

class Outbox;

/// A write that waits for room, a flush that waits for the bytes before it, or a wait for a
/// failure.
class [[nodiscard("write co_await")]] Post final : public Operation<Post>, public ListNode, Wait {
 public:
  enum class Kind : unsigned char { bytes, frame, flush, failure };

  Post(Outbox* outbox, Kind kind, Bytes bytes = {}) noexcept
      : outbox_(outbox), bytes_(bytes), kind_(kind) {}

  bool start();
  [[nodiscard]] bool failed() const noexcept { return static_cast<bool>(error_); }
  Error error() noexcept { return error_; }

 private:
  friend Outbox;

  void cancel(Fiber& fiber) noexcept override;
  [[nodiscard]] std::string_view describe() const noexcept override;

  Outbox* outbox_;
  Bytes bytes_;
  Kind kind_;
  /// For a flush: how many bytes must have been sent, in all.
  std::size_t mark_ = 0;
  Fiber* fiber_ = nullptr;
  Error error_;
};

struct ReleaseOutbox {
  void operator()(Outbox* outbox) const noexcept;
};

}  // namespace detail

/// Gathers the writes of one loop turn, from any number of that loop's tasks, into one send. It
/// sends by itself; `flush` only waits for that. Once a send has failed, every call fails likewise.
///
/// Await `flush` before destroying it, to know that all was sent. If bytes are still unsent:
///
/// - A writer that owns its stream goes on sending in the background, and `run` waits for that. It
///   gives up if the peer takes less than 64 KiB in 30 s, but never on standard output or error.
///   The same holds if `run` ends before the writer is destroyed.
/// - One that borrows its stream, whose task is cancelled, or that is under `simulate`, sends what
///   the stream takes at once. A file takes all, and the loop waits for that.
///
/// The count of any bytes that are never sent is logged, and a TCP connection ends with a reset.
class Writer {
 public:
  /// Borrows an lvalue, and owns an rvalue.
  template <WritableStream S>
  explicit Writer(S&& stream, const WriterOptions& options = {})
      : Writer(options, AnyStream(std::forward<S>(stream))) {}

  /// Copies `bytes`, waiting while there is no room. Writes are sent in the order they started.
  /// Cancellation: they are taken whole or not at all.
  detail::Post write(Bytes bytes [[clang::lifetimebound]]) [[clang::lifetimebound]] {
    return {outbox_.get(), detail::Post::Kind::bytes, bytes};
  }

  /// `write`, with the length in front, for `Reader::read_frame`. Fails with `Errc::too_large` from
  /// 4 GiB.
  detail::Post write_frame(Bytes bytes [[clang::lifetimebound]]) [[clang::lifetimebound]] {
    return {outbox_.get(), detail::Post::Kind::frame, bytes};
  }

  /// Copies `bytes` if there is room now. Otherwise it takes nothing, and gives false.
  [[nodiscard]] bool try_write(Bytes bytes);

  /// Waits until the stream has been given everything that was taken before this call.
  /// Cancellation: stops the wait, and not the sending.
  detail::Post flush() [[clang::lifetimebound]] {
    return {outbox_.get(), detail::Post::Kind::flush};
  }

  /// Waits until a send has failed, and then throws that failure. A send can fail while the stream
  /// stays open, so a task that waits for a reply gives both waits to `when_any`.
  /// Cancellation: stops the wait.
  detail::Post failure() [[clang::lifetimebound]] {
    return {outbox_.get(), detail::Post::Kind::failure};
  }

 private:
  Writer(const WriterOptions& options, AnyStream stream);

  std::unique_ptr<detail::Outbox, detail::ReleaseOutbox> outbox_;
};

}  // namespace leat
