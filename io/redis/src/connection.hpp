#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include <leat/io/writer.hpp>
#include <leat/runtime/deadline.hpp>
#include <leat/runtime/detail/ring.hpp>

#include "parser.hpp"

namespace leat::detail::redis {

/// One stream to a server. Commands go out and replies come in, in the same order, so the counts of
/// the two tell whose a reply is. One task at a time may wait on it.
class Connection {
 public:
  /// No server can be set to refuse a command of this size. A larger one is sent alone, so that no
  /// other is lost with it if the server hangs up.
  static constexpr std::size_t always_accepted = std::size_t{1} << 20;

  Connection(AnyStream stream, const Options& options);

  /// Queues a command for the end of this turn of the loop. False if there is no room until a reply
  /// has come. With `asking`, an ASKING goes just before it, and counts as a command.
  bool try_send(std::string_view command, bool asking = false);

  /// Waits for more input or a failure. Cancellation: nothing is lost.
  Task<> receive();
  /// The next reply that has been received, which the caller may move from. Null if there is none.
  Reply* next_reply();

  /// Passes when the server may have been silent for too long. Then call `check_silence`, which
  /// fails the connection or moves the deadline on. That spares each reply the moving of a timer.
  Deadline& silence() noexcept { return silence_; }
  void check_silence();

  /// Why the connection is of no more use, if that is so.
  [[nodiscard]] const Error& failure() const noexcept { return failure_; }
  /// The stream's own failure, if that was the cause.
  [[nodiscard]] const Error& read_failure() const noexcept { return read_failure_; }
  [[nodiscard]] std::uint64_t sent() const noexcept { return answered_ + unanswered_.size(); }
  [[nodiscard]] std::uint64_t answered() const noexcept { return answered_; }

 private:
  /// What a write touches. One that is under way may end after the connection has.
  struct Socket {
    AnyStream stream;
    /// The last input, the last slice of a long write, or the command that ended a time in which no
    /// reply was owed.
    TimePoint silent_since = now();
    Result<> written{};
  };

  /// Keeps a failed write from the `Writer`. Reading then fails or times out, and first gives
  /// whatever the server had to say.
  struct Sink {
    [[nodiscard]] Task<> write(std::span<const char> bytes) const {
      return write_to(socket, bytes);
    }
    const std::shared_ptr<Socket>& socket;
  };

  static Task<> write_to(std::shared_ptr<Socket> socket, std::span<const char> bytes);
  void lose(std::string_view cause);

  const Options& options_;
  std::shared_ptr<Socket> socket_;
  Sink sink_{socket_};
  Writer writer_{sink_, {.capacity = options_.max_backlog, .logs_loss = false}};
  Parser parser_{options_.max_reply};

  /// The size of each command that awaits its reply, and the sum of those.
  Ring<std::size_t> unanswered_;
  std::size_t backlog_ = 0;
  std::uint64_t answered_ = 0;

  Deadline silence_;
  Error failure_;
  Error read_failure_;
  std::array<char, std::size_t{16} * 1024> input_;
};

}  // namespace leat::detail::redis
