#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <functional>
#include <string>
#include <utility>

#include <leat/io/any_stream.hpp>
#include <leat/runtime/clock.hpp>

namespace leat::redis {

/// Holds a function without parameters that opens a `leat::Stream`, such as one over TLS or a Unix
/// socket. It is awaited for each connection.
class Dialer {
 public:
  /// None, which means TCP.
  Dialer() = default;

  /// Keeps a copy of `open`. What that refers to must outlive the client or consumer.
  template <class Open>
    requires(!std::same_as<Open, Dialer> && std::invocable<Open&>)
  Dialer(Open open)
      : open_([function = std::move(open)]() mutable { return open_with(function); }) {}

  explicit operator bool() const noexcept { return static_cast<bool>(open_); }
  Task<AnyStream> operator()() const { return open_(); }

 private:
  template <class Open>
  static Task<AnyStream> open_with(Open& open) {
    auto stream = co_await open();
    static_assert(Stream<decltype(stream)>, "a dialer must give a stream that reads and writes");
    co_return AnyStream(std::move(stream));
  }

  std::function<Task<AnyStream>()> open_;
};

/// How to reach a server, and the limits of a connection to it.
struct Options {
  /// "host:port". Where `dial` is given, this only names the server in messages.
  std::string address = "127.0.0.1:6379";
  /// In place of a TCP connection to `address`.
  Dialer dial{};
  /// Without a user, the password is that of the default one.
  std::string user{};
  std::string password{};
  /// Chosen with SELECT on each connection.
  std::size_t database = 0;

  /// How long a command waits for a connection, and how long a server that owes a reply may be
  /// silent before it is taken for dead. Keep it above the time for which any command blocks.
  Duration timeout = std::chrono::seconds(10);
  /// The memory that one reply may take: its strings, and `sizeof(Reply)` for each item.
  std::size_t max_reply = std::size_t{512} << 20;
  /// Bytes of commands that may await replies. Further ones wait. A larger one goes alone, as does
  /// any past 1 MiB.
  std::size_t max_backlog = std::size_t{4} << 20;
};

}  // namespace leat::redis
