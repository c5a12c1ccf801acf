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

/// Functions by name, for any number of connections on any loops. Bind them all before serving.
class Server {
 public:
  explicit Server(const Options& options = {}) : options_(options) {}

  /// Binds a function or a coroutine, whose parameters and result are types that msgpack-cxx
  /// converts. A first parameter of type `Client&` gets the connection, for calling back until the
  /// function ends. If it throws, the caller is sent an error: see `MethodError`.
  /// Fails with `Errc::misuse` if `name` is bound already.
  template <class F>
  void bind(std::string name, F fn) {
    static_assert(
        requires { detail::parameters_of(fn); },
        "the parameters say how to decode the arguments, so none may be auto: write "
        "[](int a, int b) { ... }, with msgpack::object for a value of any type");
    using Signature = decltype(detail::parameters_of(fn));
    add(std::move(name), detail::rpc::make_method(std::move(fn), Signature{}));
  }

  /// Answers the requests on a stream until it has ended and every reply is sent. They start in the
  /// order in which they arrived, and each is answered as soon as it is done. Borrows an lvalue,
  /// and owns an rvalue.
  ///
  /// It also returns once the peer has been idle for `idle_time`.
  /// Fails if the stream does, or if its input is not MessagePack-RPC or is past a limit.
  /// Cancellation: cancels the functions that are running, and their requests get no reply.
  template <Stream S>
  Task<> serve(S&& stream) const [[clang::lifetimebound]] {
    return serve_own(Client(options_, AnyStream(std::forward<S>(stream))));
  }

  /// The same on a connection that also makes calls, under that client's options. It may be idle
  /// for any time.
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
