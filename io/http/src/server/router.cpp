#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <leat/http/router.hpp>

#include "exchange.hpp"
#include "pattern.hpp"
#include "target.hpp"

namespace leat::http {
namespace {

bool is_valid(std::string_view pattern) {
  if (detail::normalize(pattern) != pattern) return false;
  while (!pattern.empty()) {
    const std::string_view segment = detail::take_segment(pattern);
    if (segment.find_first_of("{}") == std::string_view::npos) continue;
    if (!segment.starts_with('{') || !segment.ends_with('}')) return false;
    if (!detail::is_token(segment.substr(1, segment.size() - 2))) return false;
    if (segment.ends_with(detail::rest_marker) && !pattern.empty()) return false;
  }
  return true;
}

}  // namespace

bool Router::Route::matches(std::string_view path) const noexcept {
  if (!has_parameters) return path == pattern;
  return detail::match(pattern, path, [](std::string_view, std::string_view) {});
}

void Router::add(std::string method, std::string pattern, Handler handler) {
  const auto reject = [&](std::string_view why) {
    leat::detail::fail(Errc::misuse, fmt::format("add the route {} {} ({})", method, pattern, why));
  };
  if (!handler) reject("the handler is empty");
  if (!detail::is_token(method)) reject("the method is not a token");
  if (!is_valid(pattern)) reject("write a pattern such as /users/{id} or /files/{path...}");
  for (const Route& route : routes_) {
    if (route.method == method && route.pattern == pattern) reject("it is there already");
  }
  const bool has_parameters = detail::is_one_of('{', pattern);
  routes_.push_back({std::move(method), std::move(pattern), has_parameters, std::move(handler)});
}

void Router::use(Middleware middleware) {
  if (!middleware) leat::detail::fail(Errc::misuse, "use a middleware that is empty");
  middleware_.push_back(std::move(middleware));
}

Task<Response> Router::operator()(Request& request) const {
  detail::Exchange& exchange = detail::Exchange::of(request);
  const Route* route = find(request);
  if (route != nullptr) exchange.set_route(route->pattern);
  if (!middleware_.empty() || exchange.head().refusal) return pass_on(0, route, request);
  return route != nullptr ? route->handler(request) : refuse(request);
}

const Router::Route* Router::find(const Request& request) const noexcept {
  const std::string_view method = request.method();
  const std::string_view path = request.path();
  for (const Route& route : routes_) {
    const bool takes_method = route.method == method || (method == "HEAD" && route.method == "GET");
    if (takes_method && route.matches(path)) return &route;
  }
  return nullptr;
}

Task<Response> Router::pass_on(std::size_t index, const Route* route, Request& request) const {
  detail::Exchange& exchange = detail::Exchange::of(request);
  try {
    if (index < middleware_.size()) {
      auto rest = [&](Request& passed) { return pass_on(index + 1, route, passed); };
      const Handler next = Handler::borrow(rest);
      co_return co_await middleware_[index](request, next);
    }
    if (exchange.head().refusal) co_return detail::response_to(exchange.head().refusal);
    Task<Response> answering = route != nullptr ? route->handler(request) : refuse(request);
    co_return co_await std::move(answering);
  } catch (...) {
    co_return exchange.answer_failure(std::current_exception());
  }
}

Task<Response> Router::refuse(const Request& request) const {
  std::set<std::string_view> allowed;
  for (const Route& route : routes_) {
    if (route.matches(request.path())) allowed.insert(route.method);
  }
  if (allowed.empty()) co_return Response::error(404);
  if (allowed.contains("GET")) allowed.insert("HEAD");
  Response response = Response::error(405);
  response.add_header("Allow", fmt::format("{}", fmt::join(allowed, ", ")));
  co_return response;
}

}  // namespace leat::http
