#pragma once

// One end of a connection: its calls, and the question of who reads.
//
// A connection has no task of its own. While a server serves it, that reads. Otherwise one of the
// tasks that wait on it does, for all of them, and wakes another to take over when it leaves.
//
// Invariants:
// - While any task waits, one reads or has been woken to. Those that wait for room to write count,
//   since the peer may be waiting for room itself.
// - Once `ending_` is set nothing more is read, and no task waits for a reply.

#include <optional>

#include <leat/io/detail/progress_deadline.hpp>
#include <leat/io/reader.hpp>
#include <leat/io/writer.hpp>
#include <leat/rpc/client.hpp>
#include <leat/runtime/detail/loop_tie.hpp>
#include <leat/runtime/event.hpp>
#include <leat/runtime/semaphore.hpp>

#include "call_table.hpp"
#include "framer.hpp"
#include "message.hpp"
#include "outlet.hpp"

namespace leat::detail::rpc {

class Connection {
 public:
  /// Makes a server the reader, for its lifetime.
  class Served {
   public:
    /// `attention` is set when a call starts, and when a caller stops reading.
    Served(Connection& connection, Event& attention);
    Served(const Served&) = delete;
    Served& operator=(const Served&) = delete;
    ~Served();

   private:
    Connection& connection_;
  };

  Connection(AnyStream stream, const leat::rpc::Options& options);

  Task<Result<>> call(Output& request, Receiver& receiver);
  Task<Result<>> notify(Output message);
  Task<Result<>> flush();

  /// Fails as the peer would on getting `message`, if it had the same limits.
  void check_limits(const Output& message) const;

  /// Takes the next request or notification that has arrived, and on the way gives replies to their
  /// calls. It is valid until this or `receive` is called again.
  std::optional<Message> next_request() noexcept;
  /// Waits for more input, or until there will be none. Fails if the stream does.
  Task<Result<>> receive();
  /// Whether a message has begun to arrive, once `next_request` has given nothing.
  [[nodiscard]] bool mid_message() const noexcept { return !reader_.buffered().empty(); }
  /// `receive` for the rest of such a message. It ends the connection past `transfer_time`.
  Task<> receive_rest();
  /// Ends the connection once a send has failed in a way that reading would never show.
  Task<> watch_writer();
  /// Stops reading for good, and fails the calls with `cause`.
  void end(Error cause) noexcept;

  /// Why nothing more is read, if that is so. `Errc::closed` is the peer's orderly end.
  [[nodiscard]] const Error& ending() const noexcept { return ending_; }
  [[nodiscard]] bool caller_reads() const noexcept { return caller_reads_; }
  [[nodiscard]] bool expects_replies() const noexcept { return !calls_.empty(); }
  [[nodiscard]] const leat::rpc::Options& options() const noexcept { return options_; }
  Outlet& outlet() noexcept { return outlet_; }
  Writer& writer() noexcept { return writer_; }

 private:
  struct Waiter;
  struct Call;
  enum class Reply : bool { none, needed };

  void check_loop() noexcept {
    tie_.check(!calls_.empty() || !waiters_.empty() || server_ != nullptr, "an RPC connection");
  }
  Task<> wait(Waiter& waiter);
  Task<> read_for(Waiter& waiter);
  void find_reader() noexcept;
  void turn_away(const Message& request);

  Result<bool> try_send(const Output& message);
  Task<Result<>> read_during(Post post, Reply reply);

  AnyStream stream_;
  Reader reader_{stream_};
  Outlet outlet_{stream_};
  Writer writer_{outlet_};
  leat::rpc::Options options_;
  Framer framer_{options_};
  msgpack::zone zone_;
  /// For the message that is arriving.
  ProgressDeadline progress_{options_.transfer_time};

  Semaphore room_{options_.max_in_flight, "room for another RPC call"};
  LoopTie tie_;
  CallTable<Call> calls_;
  List<Waiter> waiters_;
  /// Null while no server serves.
  Event* server_ = nullptr;
  bool caller_reads_ = false;
  Error ending_;
};

}  // namespace leat::detail::rpc
