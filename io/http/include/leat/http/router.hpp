#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <leat/http/callback.hpp>
#include <leat/http/detail/pattern_tree.hpp>
#include <leat/http/request.hpp>
#include <leat/http/response.hpp>

namespace leat::http {

namespace detail {
class Service;
}  // namespace detail

/// What answers a request: any function of `Request&` that returns `Task<Response>` or, if it never
/// waits, a plain `Response`. It starts on the connection's loop once the headers have arrived, and
/// its own time is not limited.
///
/// If it throws, the client gets 500, the exception is logged, and the connection goes on. A server
/// logs 100 failures a minute, and counts the rest. `Overloaded`, and any other failure with
/// `Errc::overloaded`, gives 503 with a Retry-After instead, and is not logged.
///
/// Cancellation: if the client leaves, a handler of GET or HEAD is cancelled. Any other runs to its
/// end, and counts against the listener's `max_connections` until then.
using Handler = Callback<Response, Request>;

/// What goes around a router's handlers: any function of `Request&` and `const Handler& next` that
/// returns `Task<Response>`. It may answer by itself, or await `next(request)` and change what that
/// gives. `next` lasts until the middleware returns. It does not throw: it gives the response that
/// the server would send, and `Request::failure` has the exception.
using Middleware = Callback<Response, Request, const Handler>;

/// A handler that passes each request to the first route that matches its method and path.
/// With none it answers 404, or 405 if only the method is wrong. A route for GET takes HEAD too.
///
/// A pattern is a path, in which a segment `{name}` matches any one segment, and a last segment
/// `{name...}` matches the rest, which may be empty. `Request::parameter` gives what they matched.
/// An escaped slash may be part of a `{name}`, unless that makes a ".." in it, and never of a
/// `{name...}`.
///
/// Add the routes and the middleware before the first request. From then on it is safe from any
/// loop.
class Router {
 public:
  /// Fails with `Errc::misuse` if `pattern` is not as above, or an earlier route is the same.
  void add(std::string method, std::string pattern, Handler handler);

  /// `add`, for GET.
  void get(std::string pattern, Handler handler) {
    add("GET", std::move(pattern), std::move(handler));
  }
  /// `add`, for POST.
  void post(std::string pattern, Handler handler) {
    add("POST", std::move(pattern), std::move(handler));
  }

  /// Puts `middleware` around every route, inside any that was added before. It sees 404 and 405
  /// too and, if this router is the server's handler, the requests that the server itself refuses.
  /// Such a request may lack a method, a path or headers.
  void use(Middleware middleware);

  /// Answers `request`. Cancellation: as for the route's handler.
  Task<Response> operator()(Request& request) const;

 private:
  friend detail::Service;

  struct Route {
    std::string method;
    std::string pattern;
    Handler handler;
  };

  /// The route's handler, if calling that is all that there is to do for `request`. Otherwise null.
  [[nodiscard]] const Handler* direct_handler(Request& request) const noexcept;
  /// Finds the route's handler, if there is one, and tells the request which route that is.
  [[nodiscard]] const Handler* match(Request& request) const noexcept;
  /// Runs the middleware from `index` on, and then `handler`, which may be null.
  Task<Response> pass_on(std::size_t index, const Handler* handler, Request& request) const;
  /// The 404 or the 405.
  [[nodiscard]] Response refuse(const Request& request) const;

  std::vector<Route> routes_;
  /// Gives the positions in `routes_`.
  detail::PatternTree patterns_;
  std::vector<Middleware> middleware_;
};

}  // namespace leat::http
