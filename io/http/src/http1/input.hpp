#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <leat/io/any_stream.hpp>
#include <leat/runtime/event.hpp>
#include <leat/runtime/timeout.hpp>

namespace leat::http::detail::http1 {

using Received = Result<Timed<Buffer>>;

/// The bytes that have arrived and are not used yet. They stay in the buffer that they came in,
/// unless a part of a message has to wait there for its rest.
class Input {
 public:
  /// `resumed` is bytes that came while this process was held up past the limit, as by SIGSTOP.
  /// The peer is not to blame for that time.
  enum class Arrival { bytes, resumed, end, late };

  explicit Input(AnyStream& stream) noexcept : stream_(stream) {}

  [[nodiscard]] std::string_view pending() const noexcept { return pending_; }
  void consume(std::size_t size) noexcept { pending_.remove_prefix(size); }

  /// Waits for more. Views of the input end here.
  Task<Arrival> await_more(Deadline& limit);
  /// The same in two halves, `input.add(co_await input.receive(limit))`, for which an idle
  /// connection needs no frame. They never give `resumed`.
  Task<Received> receive(Deadline& limit);
  Arrival add(Received&& received);

  /// Receives once, and sets the bytes aside for a later `receive`, so that views stay valid. It
  /// must not start while a `receive` waits, but one may start while this waits.
  Task<> read_ahead();
  [[nodiscard]] std::size_t size_ahead() const noexcept {
    return ahead_ ? ahead_->bytes.size() - ahead_->taken : 0;
  }

  /// Whether the stream has given its last byte, and the error with which it did, if any.
  [[nodiscard]] bool has_ended() const noexcept { return has_ended_; }
  [[nodiscard]] const leat::detail::Error& failure() const noexcept { return failure_; }

  /// Between these two, views of what was consumed before the first stay valid.
  void hold_head() noexcept { holds_head_ = true; }
  void release_head() noexcept;

  /// A stream that gives all that is unused here, and then goes on with `rest`.
  AnyStream hand_over(AnyStream rest);

 private:
  /// The bytes are in one of these.
  struct Storage {
    Buffer buffer;
    std::vector<char> copy;
  };

  struct Ahead {
    std::string bytes;
    std::size_t taken = 0;
    /// Set except while `read_ahead` waits.
    Event idle;
  };

  void keep_only_pending();
  Task<Received> receive_after_reading_ahead(Deadline& limit);
  void end(leat::detail::Error failure) noexcept;

  AnyStream& stream_;
  std::string_view pending_;
  Storage storage_;
  Storage head_;
  std::unique_ptr<Ahead> ahead_;
  leat::detail::Error failure_;
  bool holds_head_ = false;
  bool has_ended_ = false;
};

}  // namespace leat::http::detail::http1
