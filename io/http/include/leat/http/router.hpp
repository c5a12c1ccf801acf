#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <leat/http/request.hpp>
#include <leat/http/response.hpp>

namespace leat::http {

/// A function of `Request&` that returns `Task<Response>`, or a plain `Response`.
/// If it throws, that is logged and the client gets 500; for `Errc::overloaded` it gets 503.
using Handler = detail::Callback<Response, Request>;

/// A function of `Request&` and `const Handler& next` that returns `Task<Response>`. It may answer
/// by itself, or await `next(request)` and change what that gives. `next` does not throw: it gives
/// the response that the server would send, and `Request::failure` has the exception.
using Middleware = detail::Callback<Response, Request, const Handler>;

/// A handler that passes each request to the first route that matches its method and path.
/// With none it answers 404, or 405 if only the method is wrong. A route for GET takes HEAD too.
///
/// A pattern is a path, in which a segment `{name}` matches any one segment, and a last segment
/// `{name...}` matches the rest. `Request::parameter` gives what they matched. An escaped slash may
/// be part of a `{name}`, unless that makes a ".." in it, and never of a `{name...}`.
class Router {
 public:
  /// Fails with `Errc::misuse` if `pattern` is not as above, or an earlier route is the same.
  void add(std::string method, std::string pattern, Handler handler);

  /// `add`, for GET and for POST.
  void get(std::string pattern, Handler handler) {
    add("GET", std::move(pattern), std::move(handler));
  }
  void post(std::string pattern, Handler handler) {
    add("POST", std::move(pattern), std::move(handler));
  }

  /// Puts `middleware` around every route, inside any that was added before. It sees 404 and 405
  /// too and, if this router is the server's handler, the requests that the server itself refuses.
  /// Such a request may lack a method, a path or headers.
  void use(Middleware middleware);

  /// Cancellation: as for the route's handler.
  Task<Response> operator()(Request& request) const;

 private:
  struct Route {
    std::string method;
    std::string pattern;
    bool has_parameters;
    Handler handler;

    [[nodiscard]] bool matches(std::string_view path) const noexcept;
  };

  [[nodiscard]] const Route* find(const Request& request) const noexcept;
  /// Runs the middleware from `index` on, and then the route, which may be null.
  Task<Response> pass_on(std::size_t index, const Route* route, Request& request) const;
  Task<Response> refuse(const Request& request) const;

  std::vector<Route> routes_;
  std::vector<Middleware> middleware_;
};

}  // namespace leat::http
