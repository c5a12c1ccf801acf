#pragma once

// The calls that share a connection, and the background task that connects and reads for them.
//
// Invariants:
// - While any call waits, the task runs on that call's loop.
// - Only the task makes or drops the connection, and there is none while it does not run.
// - `sent_` is in the order of sending. A cancelled call leaves a gap in its numbers.

#include <cstdint>
#include <memory>
#include <utility>

#include <leat/io/detail/background_reader.hpp>
#include <leat/runtime/event.hpp>

#include "call.hpp"
#include "connection.hpp"
#include "error.hpp"

namespace leat::detail::redis {

class Pipeline : public std::enable_shared_from_this<Pipeline> {
 public:
  explicit Pipeline(Options options) : options_(std::move(options)) {}

  [[nodiscard]] bool runs_here() const noexcept { return background_.runs_here(); }
  /// Starts the task on this loop, once it has ended on any other.
  Task<> run_here();
  /// Stops the task, which keeps the pipeline alive until it has ended.
  void close() noexcept;

  /// What the server answered to CLUSTER SLOTS on the latest connection. It is given once.
  [[nodiscard]] bool has_slots() const noexcept { return !slots_.is_nil(); }
  Reply take_slots() noexcept { return std::exchange(slots_, {}); }

  /// Whether the connection of that number still takes commands.
  [[nodiscard]] bool is_open(std::uint64_t connection) const noexcept {
    return connection == connections_ && connection_ && !connection_->failure() && !retiring_;
  }
  /// How many connections were lost, or could not be made.
  [[nodiscard]] std::uint64_t outages() const noexcept { return outages_; }
  [[nodiscard]] const Options& options() const noexcept { return options_; }

 private:
  friend Call;

  Task<> run();
  Task<> serve();
  Task<> connect();
  Task<> read_replies();
  Task<> hang_up();

  void submit(Call& call) noexcept;
  void send_unsent() noexcept;
  void deliver_replies();
  void fail_sent();
  [[nodiscard]] bool is_next(std::uint64_t number) noexcept;
  [[nodiscard]] bool is_finished() const noexcept;

  Options options_;

  std::unique_ptr<Connection> connection_;
  std::uint64_t connections_ = 0;
  std::uint64_t outages_ = 0;
  /// The connection takes no more commands, and is replaced once it owes no reply.
  bool retiring_ = false;
  Reply slots_;
  std::size_t failed_dials_ = 0;
  TimePoint next_attempt_;
  RetryLog retry_log_;

  List<Call> unsent_;
  List<Call> sent_;
  /// Set when a call needs a connection.
  Event wanted_;
  BackgroundReader background_;
};

}  // namespace leat::detail::redis
