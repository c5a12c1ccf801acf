#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include <leat/http/headers.hpp>
#include <leat/io/any_stream.hpp>
#include <leat/runtime/clock.hpp>

namespace leat::http {

/// Holds a function that is given "host:port" and opens a `leat::Stream`, such as a Unix socket or
/// an end of a `stream_pair`. It is awaited for each connection, on the caller's loop.
class Dialer {
 public:
  /// None, which means TCP.
  Dialer() = default;

  /// Keeps a copy of `open`. What that refers to must outlive the client.
  template <class Open>
    requires(!std::same_as<Open, Dialer> && std::invocable<Open&, const std::string&>)
  Dialer(Open open)
      : open_([function = std::move(open)](std::string address) mutable {
          return open_with(function, std::move(address));
        }) {}

  explicit operator bool() const noexcept { return static_cast<bool>(open_); }
  Task<AnyStream> operator()(std::string address) const { return open_(std::move(address)); }

 private:
  template <class Open>
  static Task<AnyStream> open_with(Open& open, std::string address) {
    auto stream = co_await open(std::as_const(address));
    static_assert(Stream<decltype(stream)>, "a dialer must give a stream that reads and writes");
    co_return AnyStream(std::move(stream));
  }

  std::function<Task<AnyStream>(std::string)> open_;
};

/// Which versions of HTTP a client speaks. `Client::upgrade` uses HTTP/1.1 in any case.
enum class Versions : unsigned char {
  negotiated,  ///< HTTP/2 for an https URL whose server offers it, and otherwise HTTP/1.1.
  only_http1,  ///< HTTP/1.1, whatever the server offers.
  only_http2,  ///< HTTP/2, for an http URL too, which is called prior knowledge.
};

/// The settings of a `Client`. Past a limit on time a request fails with `Errc::timed_out`, and
/// past one on size with `Errc::too_large`.
struct ClientOptions {
  /// Sent with every request that has none of the same name. The User-Agent is "leat" unless this
  /// has one.
  Headers headers{};

  /// How many requests may be under way to one origin, though HTTP/2 puts many of them on one
  /// connection. Further ones wait their turn.
  std::size_t max_connections = 256;
  /// How many unused connections are kept, for all origins together.
  std::size_t max_idle = 256;
  /// How long one is kept. The client has no task of its own, so the next request closes it.
  Duration idle_time = std::chrono::seconds(50);

  /// To open a connection, with any proxy's tunnel and the TLS handshake.
  Duration connect_time = std::chrono::seconds(10);
  /// From the end of a request to the end of its response's headers.
  Duration response_time = std::chrono::seconds(60);
  /// The wait for the server to take or to send each 64 KiB of a body. For the response of
  /// `Client::stream` it is the longest silence.
  Duration transfer_time = std::chrono::seconds(30);

  /// A response's status line and headers together. Up to 32 interim responses may come first.
  std::size_t header_size = std::size_t{64} * 1024;
  /// A body that is taken whole, both before and after gzip is undone.
  std::uint64_t body_size = std::uint64_t{64} * 1024 * 1024;
  /// One more fails with `Errc::too_large`. With 0, a redirect is a response like any other.
  std::size_t max_redirects = 10;
  /// Whether to ask for gzip, and undo it.
  bool gzip = true;

  /// A PEM file of the certificates to trust, in place of the system's.
  std::string ca_file{};
  /// A PEM file with the certificate to show to a server that asks for one.
  std::string certificate_file{};
  /// A PEM file with that certificate's key.
  std::string key_file{};

  /// The http or https URL of a proxy for all requests, or "" for none. SOCKS is an error.
  ///
  /// If neither this nor `dial` is set, the variables `http_proxy`, `https_proxy`, `all_proxy` and
  /// `no_proxy` decide, in lower or upper case. Under CGI, `HTTP_PROXY` is ignored. `no_proxy` is
  /// "*", or lists domains, addresses, and networks such as "10.0.0.0/8". Loopback is not exempt
  /// unless it is listed.
  std::optional<std::string> proxy{};
  /// Opens connections in place of TCP. For an https URL, TLS goes on top of what it gives.
  Dialer dial{};

  /// Whether to speak HTTP/2.
  Versions versions = Versions::negotiated;
};

/// The settings of one request.
struct RequestOptions {
  /// Its headers. The client frames the request itself, so it ignores Content-Length,
  /// Transfer-Encoding and the headers that concern only one connection.
  Headers headers{};
  /// In place of the client's, as for a long poll.
  std::optional<Duration> response_time{};
  /// In place of the client's, as for a stream of events that may fall silent.
  std::optional<Duration> transfer_time{};
};

}  // namespace leat::http
