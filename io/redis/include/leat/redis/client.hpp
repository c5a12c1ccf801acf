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

/// A pipelined connection to Redis or Valkey, or one to each server of a cluster. It is made when
/// it is first needed, and again after it has been lost. Any number of one loop's tasks may use the
/// client at once, and it must outlive their calls.
class Client {
 public:
  /// Fails with `leat::Errc::misuse` for options that cannot work.
  explicit Client(Options options = {});
  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;
  ~Client();

  /// Sends a command and gives its reply: `call("SET", key, 42)`. An argument is a string, bytes
  /// or a number; a pair or a container stands for its elements. They are encoded before this
  /// returns. Commands are sent in the order in which their calls start, unless they block or a
  /// cluster redirects them. None is carried out twice.
  ///
  /// Fails with a `redis::Errc`; with the stream's own error for a bad address or a refusal in TLS;
  /// with `leat::Errc::too_large` or `malformed` for such a reply; and with `leat::Errc::misuse`
  /// for a command that cannot share a connection, such as SUBSCRIBE.
  /// Cancellation: the command is sent whole or not at all. The server may still carry it out, and
  /// then its reply is discarded. But one that takes an item out, such as LPOP or BLPOP, either
  /// delivers the item or leaves it in the server.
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
