#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <leat/http/router.hpp>

#include "exchange.hpp"
#include "pattern_tree.hpp"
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
  routes_.push_back({std::move(method), std::move(pattern), std::move(handler)});
  patterns_.add(routes_.back().pattern, routes_.size() - 1);
}

void Router::use(Middleware middleware) {
  if (!middleware) leat::detail::fail(Errc::misuse, "use a middleware that is empty");
  middleware_.push_back(std::move(middleware));
}

Task<Response> Router::operator()(Request& request) const {
  if (const Handler* handler = direct_handler(request)) return (*handler)(request);
  return pass_on(0, match(request), request);
}

const Handler* Router::direct_handler(Request& request) const noexcept {
  if (!middleware_.empty() || detail::Exchange::of(request).head().refusal) return nullptr;
  return match(request);
}

const Handler* Router::match(Request& request) const noexcept {
  const std::string_view method = request.method();
  const Route* first = nullptr;
  patterns_.for_each_match(request.path(), [&](std::size_t index) {
    const Route& route = routes_[index];
    if (first != nullptr && first < &route) return;
    if (route.method == method || (method == "HEAD" && route.method == "GET")) first = &route;
  });
  if (first == nullptr) return nullptr;
  detail::Exchange::of(request).set_route(first->pattern);
  return &first->handler;
}

Task<Response> Router::pass_on(std::size_t index, const Handler* handler, Request& request) const {
  detail::Exchange& exchange = detail::Exchange::of(request);
  try {
    if (index < middleware_.size()) {
      auto rest = [&](Request& passed) { return pass_on(index + 1, handler, passed); };
      const Handler next = Handler::borrow(rest);
      co_return co_await middleware_[index](request, next);
    }
    if (exchange.head().refusal) co_return detail::response_to(exchange.head().refusal);
    if (handler == nullptr) co_return refuse(request);
    if (handler->is_plain()) co_return handler->call_plain(request);
    co_return co_await (*handler)(request);
  } catch (...) {
    co_return exchange.answer_failure(std::current_exception());
  }
}

Response Router::refuse(const Request& request) const {
  std::set<std::string_view> allowed;
  patterns_.for_each_match(request.path(),
                           [&](std::size_t index) { allowed.insert(routes_[index].method); });
  if (allowed.empty()) return Response::error(404);
  if (allowed.contains("GET")) allowed.insert("HEAD");
  Response response = Response::error(405);
  response.add_header("Allow", fmt::format("{}", fmt::join(allowed, ", ")));
  return response;
}

}  // namespace leat::http
