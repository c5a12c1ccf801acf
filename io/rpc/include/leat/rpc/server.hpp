#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include <leat/io/detail/log_limit.hpp>
#include <leat/rpc/client.hpp>
#include <leat/rpc/detail/method.hpp>
#include <leat/rpc/error.hpp>

namespace leat::detail::rpc {

using Methods = std::map<std::string, Method, std::less<>>;

}  // namespace leat::detail::rpc

namespace leat::rpc {

/// Functions that peers can call by name. Bind them all before serving. After that, one server may
/// serve any number of connections on any loops, and so call its functions from several threads.
class Server {
 public:
  /// `options` apply to each stream that it serves.
  explicit Server(const Options& options = {}) : options_(options) {}

  /// Binds a function or a coroutine to `name`. A plain function runs on the loop as its request is
  /// read, so it must not block. A coroutine gets a task, and is answered when it ends.
  ///
  /// The parameters and the result are types that msgpack-cxx converts, and `msgpack::object` takes
  /// any value. Like a `std::string_view` parameter, it is valid until the function ends. A first
  /// parameter of type `Client&` gets the connection, for calling back until the function ends.
  ///
  /// If the arguments do not fit, the function throws, or its result is past a limit, the caller is
  /// sent an error and the connection goes on: see `MethodError`. The failure of a notification is
  /// logged. Each server logs 100 failures a minute, and counts the rest.
  ///
  /// Fails with `leat::Errc::misuse` if `name` is bound already.
  template <class F>
  void bind(std::string name, F fn) {
    static_assert(
        requires { detail::parameters_of(fn); },
        "the parameters say how to decode the arguments, so none may be auto: write "
        "[](int a, int b) { ... }, with msgpack::object for a value of any type");
    using Signature = decltype(detail::parameters_of(fn));
    add(std::move(name), detail::rpc::make_method(std::move(fn), Signature{}));
  }

  /// Answers the requests on a stream until it has ended and every reply is sent, or until the peer
  /// has been idle for `Options::idle_time`. Requests and notifications start in the order in which
  /// they arrived, and each is answered as soon as it is done. Borrows an lvalue, and owns an
  /// rvalue.
  ///
  /// When the peer ends its side, or a listener's `shutdown` does, the calls in flight are still
  /// answered. They are cancelled once the peer proves to have closed its socket altogether, but
  /// not before its notifications have run. A reset, or a reply that cannot be sent, cancels both.
  ///
  /// Fails if the stream does, and with `leat::Errc::timed_out` if a message stops halfway or an
  /// idle peer has left replies unread. Fails with `leat::Errc::malformed`, `truncated` or
  /// `too_large` for bad input, after it has answered the requests that came before. Cancellation:
  /// cancels the functions that are running, and their requests get no reply.
  template <Stream S>
  Task<> serve(S&& stream) const [[clang::lifetimebound]] {
    return serve_own(Client(options_, AnyStream(std::forward<S>(stream))));
  }

  /// The same on a connection that also makes calls, under that client's options. It may be idle
  /// for any time, and the client can still be used after this has been cancelled. Fails with
  /// `leat::Errc::misuse` if the client is being served already.
  Task<> serve(Client& client [[clang::lifetimebound]]) const [[clang::lifetimebound]];

 private:
  void add(std::string name, detail::rpc::Method method);
  Task<> serve_own(Client client) const;

  Options options_;
  detail::rpc::Methods methods_;
  std::shared_ptr<detail::LogLimit> failures_ =
      std::make_shared<detail::LogLimit>("failed RPC methods");
};

}  // namespace leat::rpc
