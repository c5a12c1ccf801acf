#pragma once

#include <string>
#include <utility>
#include <vector>

#include <leat/http/request.hpp>
#include <leat/http/response.hpp>

namespace leat::http {

/// A function of `Request&` that returns `Task<Response>`, or a plain `Response`.
/// If it throws, that is logged and the client gets 500; for `Errc::overloaded` it gets 503.
using Handler = detail::Callback<Response, Request>;

/// A handler that passes each request to the first route that matches its method and path.
/// With none it answers 404, or 405 if only the method is wrong. A route for GET takes HEAD too.
///
/// A pattern is a path, in which a segment `{name}` matches any one segment, and a last segment
/// `{name...}` matches the rest. `Request::parameter` gives what they matched.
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

  Task<Response> refuse(const Request& request) const;

  std::vector<Route> routes_;
};

}  // namespace leat::http
