#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include <leat/io/any_stream.hpp>
#include <leat/rpc/detail/codec.hpp>
#include <leat/rpc/options.hpp>

namespace leat::detail::rpc {

class Connection;

/// Where a call's result goes. This one discards it.
class Receiver {
 public:
  virtual ~Receiver() = default;
  virtual void accept(const msgpack::object& /*result*/) {}
};

template <class R>
struct ReceiverOf final : Receiver {
  void accept(const msgpack::object& result) override { value.emplace(decode<R>(result)); }

  std::optional<R> value;
};

Task<Result<>> exchange(Connection& connection, Output& request, Receiver& receiver);

template <class R>
Task<Result<R>> call(Connection& connection, Output request) {
  std::conditional_t<std::is_void_v<R>, Receiver, ReceiverOf<R>> receiver;
  const Result<> outcome = co_await rpc::exchange(connection, request, receiver);
  if (!outcome) co_return outcome.failure();
  if constexpr (std::is_void_v<R>) {
    co_return {};
  } else {
    co_return std::move(*receiver.value);
  }
}

}  // namespace leat::detail::rpc

namespace leat::rpc {

/// Calls the methods of whoever is at the other end of a stream. Any number of one loop's tasks may
/// use it at once, and it must outlive their calls. What they send in one turn of the loop goes out
/// in one write. It may pass to another loop while no call is in flight.
///
/// It reads the stream for as long as it lives, on the loop that used it last. Unless it is given
/// to `Server::serve`, it answers the peer's requests with an error, and logs its notifications at
/// the level `info`. Once it has been moved from, its calls fail with `leat::Errc::closed`.
class Client {
 public:
  /// Borrows an lvalue, and owns an rvalue.
  template <Stream S>
  explicit Client(S&& stream, const Options& options = {})
      : Client(options, AnyStream(std::forward<S>(stream))) {
    start_reading();
  }
  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;
  /// Stops reading. Of the messages that are still queued, it sends what the stream takes at once,
  /// and logs the loss of the rest.
  ~Client();

  /// Calls `method`, and gives its result as an `R`: `void` discards it, and
  /// `msgpack::object_handle` holds anything. The arguments are encoded before this returns. It
  /// waits for any time, so put a `leat::timeout` around it.
  ///
  /// Fails with a `RemoteError` if the peer answers with one, `leat::Errc::malformed` if the result
  /// is not an `R`, and `leat::Errc::too_large` if the request is past a limit; other calls go on.
  /// Once the connection is over, every pending call and every later one fails: with
  /// `leat::Errc::closed` if the peer ended it between messages, and otherwise with the cause.
  /// Cancellation: the request is sent whole or not at all. The peer may still carry it out, and
  /// then its reply is discarded.
  template <class R = void, class... Args>
  detail::Fallible<R> call(std::string_view method, const Args&... args) [[clang::lifetimebound]] {
    static_assert(!std::same_as<R, msgpack::object> && !std::same_as<R, std::string_view> &&
                      !std::is_pointer_v<R> && !std::is_reference_v<R>,
                  "a result must own its data: write std::string or msgpack::object_handle");
    return detail::Fallible<R>(detail::rpc::call<R>(
        connection(), detail::rpc::make_message(detail::rpc::Kind::request, method, args...)));
  }

  /// Calls `method` with no reply, waiting only for room to queue the message. Await `flush` before
  /// destroying the client, to know that it was sent. Fails with `leat::Errc::too_large` if the
  /// message is past a limit, and with the stream's error once a send has failed.
  /// Cancellation: the message is queued whole or not at all.
  template <class... Args>
  detail::Fallible<> notify(std::string_view method, const Args&... args) [[clang::lifetimebound]] {
    return send(detail::rpc::make_message(detail::rpc::Kind::notification, method, args...));
  }

  /// Waits until the stream has been given all that is queued, and fails if a send does.
  /// Cancellation: stops the wait, and not the sending.
  detail::Fallible<> flush() [[clang::lifetimebound]];

 private:
  friend class Server;

  Client(const Options& options, AnyStream stream);
  void start_reading();
  detail::rpc::Connection& connection();
  detail::Fallible<> send(detail::rpc::Output message);

  /// Shared with the task that reads.
  std::shared_ptr<detail::rpc::Connection> connection_;
};

}  // namespace leat::rpc
