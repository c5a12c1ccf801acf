#pragma once

// One end of a connection: its calls, and the reading of their replies.
//
// While a server serves the connection, that reads. At all other times a background task does.
// Once `ending_` is set nothing more is read, and no task waits for a reply.

#include <memory>
#include <optional>

#include <leat/io/detail/background_reader.hpp>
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

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  /// Keeps the background task from starting, for its lifetime. The server awaits `stop_reading`
  /// next, and then does the reading itself.
  class Served {
   public:
    /// `call_started` is set whenever this end starts a call.
    Served(Connection& connection, Event& call_started);
    Served(const Served&) = delete;
    Served& operator=(const Served&) = delete;
    ~Served();

   private:
    Connection& connection_;
  };

  Connection(AnyStream stream, const leat::rpc::Options& options);

  /// Starts the background task on this loop, if nobody else reads.
  void start_reading();
  Task<> stop_reading() { return background_.stop(); }
  /// For the client's destructor, after which a borrowed stream is not touched.
  void close() noexcept;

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
  [[nodiscard]] bool expects_replies() const noexcept { return !calls_.empty(); }
  [[nodiscard]] const leat::rpc::Options& options() const noexcept { return options_; }
  [[nodiscard]] int native_handle() const noexcept { return stream_.native_handle(); }
  Outlet& outlet() noexcept { return outlet_; }
  Writer& writer() noexcept { return *writer_; }

 private:
  struct Waiter;
  struct Call;
  enum class Reply : bool { none, needed };

  void check_loop() noexcept {
    tie_.check(!calls_.empty() || !waiters_.empty() || server_ != nullptr, "an RPC connection");
  }
  Task<> wait(Waiter& waiter);
  [[nodiscard]] bool is_read_here() const noexcept {
    return server_ != nullptr || background_.runs_here();
  }
  /// Brings the background task over from another loop, or starts it again after its loop has
  /// ended.
  Task<> read_here();
  Task<> read_in_background();
  Task<> read_unserved();
  void refuse_unserved(const Message& request);

  Result<bool> try_send(const Output& message);
  Task<Result<>> send_unless_ended(Post post, Reply reply);

  AnyStream stream_;
  Reader reader_{stream_};
  Outlet outlet_{stream_};
  std::optional<Writer> writer_{std::in_place, outlet_};
  leat::rpc::Options options_;
  Framer framer_{options_};
  msgpack::zone zone_;
  /// For the message that is arriving.
  ProgressDeadline progress_{options_.transfer_time};

  Semaphore room_{options_.max_in_flight, "room for another RPC call"};
  LoopTie tie_;
  CallTable<Call> calls_;
  List<Waiter> waiters_;
  /// The event that was given to `Served`. Null while no server serves.
  Event* server_ = nullptr;
  BackgroundReader background_;
  Error ending_;
};

}  // namespace leat::detail::rpc
