#pragma once

#include <memory>

#include <leat/redis/detail/command.hpp>
#include <leat/redis/error.hpp>
#include <leat/redis/options.hpp>
#include <leat/redis/reply.hpp>
#include <leat/runtime/detail/fallible.hpp>

namespace leat::detail::redis {
class Router;
}  // namespace leat::detail::redis

namespace leat::redis {

/// A pipelined connection to Redis 6.2 or later, or Valkey, or one to each server of a cluster.
/// Any number of one loop's tasks may use the client at once, and it must outlive their calls.
/// While it has none, it may move to another loop.
///
/// It connects when it is first used and again after a loss, with pauses that grow from 10 ms to
/// 500 ms, and it waits for a server that is loading its data. It also connects again once a server
/// says that it has become a replica, since by then the address usually leads to the new primary.
/// When the server says BUSY, OOM or LOADING, or has too many clients, it calls
/// `leat::note_overload`.
///
/// In a cluster, a command goes to the primary that has its key, and follows MOVED and ASK. While
/// a primary is being replaced, or the reply is CLUSTERDOWN or TRYAGAIN, it waits for up to
/// `Options::timeout`. A command that is about a server, as INFO, SCAN and SCRIPT LOAD are, goes to
/// `Options::address`. WAIT goes to the server that answered last. Sentinel is not supported.
class Client {
 public:
  /// It does not connect yet. Fails with `leat::Errc::misuse` for options that cannot work.
  explicit Client(Options options = {});
  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;
  ~Client();

  /// Sends a command and gives its `Reply`, as in `call("SET", key, 42)`. An argument is a string,
  /// bytes or a number; a pair or a container stands for its elements. They are encoded before this
  /// returns. Commands are sent in the order in which their calls start, unless they block or a
  /// cluster redirects them. None is carried out twice.
  ///
  /// A command that waits for data, such as BLPOP, or XREAD with BLOCK, gets a connection of its
  /// own and may wait for any time. The wait is sent in slices of 100 ms, so clients that wait on
  /// one key are not served in their order of arrival. WAIT speaks for the writes of its
  /// connection, so it holds up the commands behind it.
  ///
  /// It fails with:
  ///
  /// - a `redis::Errc`, for an error reply or for a connection that is lost or cannot be made;
  /// - the stream's own error, at once, for a bad address or a refusal in TLS;
  /// - `leat::Errc::too_large` for a reply past `Options::max_reply`, one that nests more than 64
  ///   arrays (8 with hiredis before 1.0), or a status or error line past 1 MiB;
  /// - `leat::Errc::malformed` for a reply that is not RESP2. After this or `too_large`, the calls
  ///   behind it fail with `Errc::lost`;
  /// - `leat::Errc::misuse`, without sending it, for a command that cannot share a connection.
  ///   Those are MULTI, WATCH, the SUBSCRIBE family, MONITOR, AUTH, HELLO, SELECT, RESET, QUIT,
  ///   CLIENT REPLY, SCRIPT DEBUG and those of replication.
  ///
  /// Cancellation: the command is sent whole or not at all. The server may still carry it out, and
  /// then its reply is discarded. But once one that takes an item out has been sent, such as LPOP,
  /// SPOP, ZPOPMIN, GETDEL or XREADGROUP, its reply is awaited and delivered. One that waits for
  /// data stops at the end of a slice.
  template <class... Args>
  detail::Fallible<Reply> call(const Args&... args) [[clang::lifetimebound]] {
    return detail::Fallible(send(detail::redis::command(args...)));
  }

 private:
  friend class Producer;
  struct State;

  Task<Result<Reply>> send(detail::redis::Command&& command);
  detail::redis::Router& router();

  std::unique_ptr<State> state_;
};

}  // namespace leat::redis
