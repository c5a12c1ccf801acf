#pragma once

// The calls that share a connection, and the background task that connects and reads for them.
//
// Invariants:
// - While any call waits, the task runs on that call's loop.
// - Only the task makes or drops the connection, and there is none while it does not run.
// - `sent_` is in the order of sending. A cancelled call leaves a gap in its numbers.

#include <cstdint>
#include <memory>

#include <leat/io/detail/background_reader.hpp>
#include <leat/redis/detail/command.hpp>
#include <leat/runtime/detail/loop_tie.hpp>
#include <leat/runtime/event.hpp>

#include "connection.hpp"

namespace leat::detail::redis {

class Pipeline : public std::enable_shared_from_this<Pipeline> {
 public:
  /// The task stops when the result is destroyed, and keeps the pipeline alive until it has ended.
  static std::shared_ptr<Pipeline> make(Options options);
  explicit Pipeline(Options options);

  /// As `Client::call`.
  Task<Result<Reply>> call(Command command);
  /// The same, but sends the command again after each failure that may pass. A large one that keeps
  /// losing its connection fails with `Errc::too_large`.
  Task<Result<Reply>> persist(Command command);

  /// Logs a failure that is being waited out, unless another was logged just now.
  void complain(const Error& failure);

  /// How many connections have been made, and how many were lost or could not be made.
  [[nodiscard]] std::uint64_t connections() const noexcept { return connections_; }
  [[nodiscard]] std::uint64_t outages() const noexcept { return outages_; }
  [[nodiscard]] const Options& options() const noexcept { return options_; }

 private:
  struct Call;

  Task<> move_here();
  Task<> run();
  Task<> serve();
  Task<> connect();
  Task<> read_replies();
  Task<> hang_up();
  void send_unsent() noexcept;
  void deliver_replies();
  void fail_sent();
  [[nodiscard]] bool is_next(std::uint64_t number) noexcept;
  [[nodiscard]] bool is_spent() const noexcept;

  Options options_;
  LoopTie tie_;

  std::unique_ptr<Connection> connection_;
  std::uint64_t connections_ = 0;
  std::uint64_t outages_ = 0;
  /// The server has said that it is a replica. After a failover, its name leads to another.
  bool demoted_ = false;
  std::size_t failed_dials_ = 0;
  TimePoint next_attempt_;
  TimePoint next_complaint_;

  List<Call> unsent_;
  List<Call> sent_;
  /// Set when a call needs a connection.
  Event wanted_;
  BackgroundReader background_;
};

}  // namespace leat::detail::redis
