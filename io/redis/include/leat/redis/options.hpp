#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <leat/io/any_stream.hpp>
#include <leat/runtime/clock.hpp>

namespace leat::redis {

/// Holds a function that opens a `leat::Stream`, such as one over TLS or a Unix socket. It is
/// awaited for each connection. It takes the server's address as a `const std::string&`, which a
/// cluster needs, or nothing.
class Dialer {
 public:
  /// None, which means TCP.
  Dialer() = default;

  /// Keeps a copy of `open`. What that refers to must outlive the client or consumer.
  template <class Open>
    requires(!std::same_as<Open, Dialer> &&
             (std::invocable<Open&> || std::invocable<Open&, const std::string&>))
  Dialer(Open open)
      : open_([function = std::move(open)](const std::string& address) mutable {
          return open_with(function, address);
        }),
        takes_address_(!std::invocable<Open&>) {}

  /// Whether it holds a function.
  explicit operator bool() const noexcept { return static_cast<bool>(open_); }
  /// Whether that takes the address, and so can reach the other servers of a cluster.
  [[nodiscard]] bool takes_address() const noexcept { return takes_address_; }
  /// Calls the function. Failures and cancellation are its own.
  Task<AnyStream> operator()(const std::string& address) const { return open_(address); }

 private:
  template <class Open>
  static Task<AnyStream> open_with(Open& open, std::string address) {
    const auto call = [&] {
      if constexpr (std::invocable<Open&>) {
        return open();
      } else {
        return open(std::as_const(address));
      }
    };
    auto stream = co_await call();
    static_assert(Stream<decltype(stream)>, "a dialer must give a stream that reads and writes");
    co_return AnyStream(std::move(stream));
  }

  std::function<Task<AnyStream>(const std::string&)> open_;
  bool takes_address_ = false;
};

/// How to reach a server, and the limits of a connection to it.
struct Options {
  /// "host:port" of the server, or of any one in a cluster. It is not a URL. Where `dial` takes no
  /// address, this only names the server in messages.
  std::string address = "127.0.0.1:6379";
  /// In place of a TCP connection to `address`.
  Dialer dial{};
  /// Empty means the server's default user.
  std::string user{};
  /// Sent on each connection. No log line or error has it.
  std::string password{};
  /// Chosen with SELECT on each connection.
  std::size_t database = 0;

  /// How long a command waits for a connection, and how long a server that owes a reply may be
  /// silent before it is taken for dead. Taking 256 KiB of a large command breaks the silence. Keep
  /// it above the time for which a WAIT blocks.
  Duration timeout = std::chrono::seconds(10);
  /// The memory that one reply may take: its strings, and `sizeof(Reply)` for each item.
  std::size_t max_reply = std::size_t{512} << 20;
  /// Bytes of commands that may await replies. Further ones wait. A larger one goes alone, as does
  /// any past 1 MiB.
  std::size_t max_backlog = std::size_t{4} << 20;

  /// More servers of the same cluster, for a start while the one at `address` is down.
  std::vector<std::string> other_addresses{};
};

}  // namespace leat::redis
