#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include <leat/io/any_stream.hpp>
#include <leat/io/listener.hpp>
#include <leat/tls/options.hpp>
#include <leat/tls/stream.hpp>

namespace leat::detail::tls {
class CurrentContext;
}  // namespace leat::detail::tls

namespace leat::tls {

/// What a server shows and asks for. Making one reads files, so make it once. It is safe from any
/// loop, copies are cheap, and its handshakes and streams may outlive it.
///
/// Clients may resume a session with a ticket for two hours. The key of the tickets changes every
/// hour, and with each assignment.
class Server {
 public:
  /// Fails with the system's error for a file that cannot be opened, and with `Errc::bad_file`.
  explicit Server(const ServerOptions& options);
  Server(const Server& other);
  /// Replaces the certificates and the other options, even while this serves on any loops. Later
  /// handshakes use the new ones, and connections that exist are left alone.
  Server& operator=(const Server& other);
  ~Server() = default;

  /// Answers a client's handshake on `stream`. Borrows an lvalue, and owns an rvalue.
  /// Fails with an `Errc` that says why, or with `leat::Errc::timed_out`.
  /// Cancellation, and failure: `stream` is of no further use.
  template <leat::Stream S>
  [[nodiscard]] detail::Fallible<Stream> handshake(S&& stream) const {
    return start(AnyStream(std::forward<S>(stream)));
  }

  /// `listener.serve`, with a handshake first, so that `handler` is given a `tls::Stream`.
  /// `listener` is a `TcpListener` or a `UnixListener`. A failed handshake is logged and ends only
  /// its connection. A client that just goes away is not logged.
  /// Cancellation: cancels the handlers, and waits for them.
  template <leat::Stream S, class F>
  auto serve(detail::Listener<S>& listener [[clang::lifetimebound]], const ServeOptions& options,
             F handler) const {
    static_assert(std::is_invocable_v<F&, Stream> || std::is_invocable_v<F&, Stream&>,
                  "serve takes a function of the connection: write "
                  "[&](leat::tls::Stream& stream) -> leat::Task<> { ... }");
    return listener.serve(options, [context = context_, fn = std::move(handler)](S stream) mutable {
      return run_handler(admit(*context, AnyStream(std::move(stream))), fn);
    });
  }
  template <leat::Stream S, class F>
  auto serve(detail::Listener<S>& listener [[clang::lifetimebound]], F handler) const {
    return serve(listener, ServeOptions{}, std::move(handler));
  }

 private:
  template <class F>
  static Task<> run_handler(Task<std::optional<Stream>> admission, F& handler) {
    std::optional<Stream> stream = co_await std::move(admission);
    if (!stream) co_return;
    using Argument = std::conditional_t<std::is_invocable_v<F&, Stream>, Stream&&, Stream&>;
    using Value = typename detail::Awaited<std::invoke_result_t<F&, Argument>>::type;
    co_await detail::call_in_task<Value>(handler, static_cast<Argument>(*stream));
  }

  [[nodiscard]] detail::Fallible<Stream> start(AnyStream transport) const;
  /// Empty if the client went away.
  static Task<std::optional<Stream>> admit(const detail::tls::CurrentContext& context,
                                           AnyStream transport);

  /// Shared with the calls of `serve`, and not with copies.
  std::shared_ptr<detail::tls::CurrentContext> context_;
};

}  // namespace leat::tls
