#pragma once

// The calls that share a connection, and the question of who drives it.
//
// A pipeline has no task of its own. One of the tasks that wait on it connects and reads for all of
// them, and wakes another to take over when it leaves.
//
// Invariants:
// - While any call waits, one drives or has been woken to.
// - Only the driver makes or drops the connection.
// - A command is sent only while the driver reads, and so not to a server that is known to be gone.
// - `sent_` is in the order of sending. A cancelled call leaves a gap in its numbers.

#include <cstdint>
#include <memory>

#include <leat/redis/detail/command.hpp>
#include <leat/runtime/detail/loop_tie.hpp>

#include "backoff.hpp"
#include "connection.hpp"

namespace leat::detail::redis {

class Pipeline {
 public:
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

  Task<> drive(Call& call);
  Task<> catch_up();
  Task<> connect();
  void send_unsent();
  void deliver_replies();
  void drop_connection();
  void find_driver() noexcept;

  Options options_;
  LoopTie tie_;

  std::unique_ptr<Connection> connection_;
  std::uint64_t connections_ = 0;
  std::uint64_t outages_ = 0;
  /// The server has said that it is a replica. After a failover, its name leads to another.
  bool demoted_ = false;
  Backoff backoff_;
  TimePoint next_attempt_;
  TimePoint next_complaint_;

  List<Call> unsent_;
  List<Call> sent_;
  Call* driver_ = nullptr;
  bool reading_ = false;
};

}  // namespace leat::detail::redis
