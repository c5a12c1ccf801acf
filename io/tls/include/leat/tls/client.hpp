#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <leat/io/any_stream.hpp>
#include <leat/tls/options.hpp>
#include <leat/tls/stream.hpp>

namespace leat::detail::tls {
class Context;
}  // namespace leat::detail::tls

namespace leat::tls {

/// What a client trusts and offers. Making one reads files, so make it once. It is safe from any
/// loop, copies are cheap, and its handshakes and streams may outlive it.
class Client {
 public:
  /// Fails with the system's error for a file that cannot be opened, and with `Errc::bad_file`.
  explicit Client(const ClientOptions& options = {});
  Client(const Client&) = default;
  Client& operator=(const Client&) = default;
  ~Client() = default;

  /// `TcpStream::connect` to "host:port", and then `handshake` for that host.
  [[nodiscard]] detail::Fallible<Stream> connect(std::string_view host_and_port) const;

  /// Starts TLS on `stream`, and verifies that the server's certificate leads to a trusted one and
  /// covers `host`, which is a name or an IP address. Only its alternative names count, and not its
  /// common name. Borrows an lvalue, and owns an rvalue.
  /// Fails with an `Errc` that says why, or with `leat::Errc::timed_out`.
  /// Cancellation, and failure: `stream` is of no further use.
  template <leat::Stream S>
  [[nodiscard]] detail::Fallible<Stream> handshake(S&& stream, std::string_view host) const {
    return start(AnyStream(std::forward<S>(stream)), host, nullptr);
  }
  /// The same, but offers `alpn` in place of `ClientOptions::alpn`.
  template <leat::Stream S>
  [[nodiscard]] detail::Fallible<Stream> handshake(S&& stream, std::string_view host,
                                                   const std::vector<std::string>& alpn) const {
    return start(AnyStream(std::forward<S>(stream)), host, &alpn);
  }

 private:
  [[nodiscard]] detail::Fallible<Stream> start(AnyStream transport, std::string_view host,
                                               const std::vector<std::string>* alpn) const;

  std::shared_ptr<const detail::tls::Context> context_;
};

}  // namespace leat::tls
