#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include <leat/io/listener.hpp>
#include <leat/tls/detail/transport.hpp>
#include <leat/tls/options.hpp>
#include <leat/tls/stream.hpp>

namespace leat::detail::tls {
class Context;
}  // namespace leat::detail::tls

namespace leat::tls {

/// What a server shows and asks for. Making one reads files, so make it once. It is safe from any
/// loop, copies are cheap, and its handshakes and streams may outlive it.
class Server {
 public:
  /// Fails with the system's error for a file that cannot be opened, and with `Errc::bad_file`.
  explicit Server(const ServerOptions& options);
  Server(const Server&) = default;
  Server& operator=(const Server&) = default;
  ~Server() = default;

  /// Answers a client's handshake on `stream`. Borrows an lvalue, and owns an rvalue.
  /// Fails with an `Errc` that says why, or with `leat::Errc::timed_out`.
  /// Cancellation, and failure: `stream` is of no further use.
  template <leat::Stream S>
  [[nodiscard]] detail::Fallible<Stream> handshake(S&& stream) const {
    return start(detail::tls::make_transport(std::forward<S>(stream)));
  }

  /// `listener.serve`, with a handshake first, so that `handler` is given a `tls::Stream`. A failed
  /// handshake is logged and ends alone, but a client that just goes away is not logged.
  /// Cancellation: cancels the handlers, and waits for them.
  template <leat::Stream S, class F>
  auto serve(detail::Listener<S>& listener [[clang::lifetimebound]], const ServeOptions& options,
             F handler) const {
    static_assert(std::is_invocable_v<F&, Stream> || std::is_invocable_v<F&, Stream&>,
                  "serve takes a function of the connection: write "
                  "[&](leat::tls::Stream& stream) -> leat::Task<> { ... }");
    return listener.serve(options, [self = *this, fn = std::move(handler)](S stream) mutable {
      return attend(self.admit(detail::tls::make_transport(std::move(stream))), fn);
    });
  }
  template <leat::Stream S, class F>
  auto serve(detail::Listener<S>& listener [[clang::lifetimebound]], F handler) const {
    return serve(listener, ServeOptions{}, std::move(handler));
  }

 private:
  template <class F>
  static Task<> attend(Task<std::optional<Stream>> admission, F& handler) {
    std::optional<Stream> stream = co_await std::move(admission);
    if (!stream) co_return;
    using Argument = std::conditional_t<std::is_invocable_v<F&, Stream>, Stream&&, Stream&>;
    using Value = typename detail::Awaited<std::invoke_result_t<F&, Argument>>::type;
    co_await detail::call_in_task<Value>(handler, static_cast<Argument>(*stream));
  }

  [[nodiscard]] detail::Fallible<Stream> start(
      std::unique_ptr<detail::tls::Transport> transport) const;
  /// Empty if the client went away.
  Task<std::optional<Stream>> admit(std::unique_ptr<detail::tls::Transport> transport) const;

  std::shared_ptr<const detail::tls::Context> context_;
};

}  // namespace leat::tls
