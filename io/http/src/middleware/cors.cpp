#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <leat/http/middleware.hpp>

#include "vary.hpp"

namespace leat::http {
namespace {

/// As a browser writes it: in lower case, with no default port and no slash.
std::string spelling_of_origin(const std::string& origin) {
  const std::string lower = detail::lower_case(origin);
  // Apps have schemes of their own, as in "capacitor://localhost".
  const bool is_web = lower.starts_with("http:") || lower.starts_with("https:");
  if (!is_web && (lower == "*" || lower.find("://") != std::string::npos)) return lower;
  if (is_web && !detail::is_one_of('*', lower)) {
    if (const Url url(lower); url.target() == "/") return url.origin();
  }
  leat::detail::fail(
      Errc::misuse, fmt::format("allow the origin {:?} (write https://example.org, or *)", origin));
}

std::string as_list(const std::vector<std::string>& items) {
  return fmt::format("{}", fmt::join(items, ", "));
}

class Cors {
 public:
  explicit Cors(CorsOptions options) : options_(std::move(options)) {
    for (std::string& origin : options_.origins) origin = spelling_of_origin(origin);
    allows_any_ = is_listed("*");
    if (options_.origins.empty())
      leat::detail::fail(Errc::misuse, "CORS needs at least one origin");
    if (allows_any_ && options_.credentials) {
      leat::detail::fail(Errc::misuse, "CORS with credentials needs its origins listed, and not *");
    }
  }

  Task<Response> operator()(Request& request, const Handler& next) const {
    const bool is_preflight = request.method() == "OPTIONS" && request.header("Origin") &&
                              request.header("Access-Control-Request-Method");
    if (is_preflight) co_return answer_preflight(request);
    Response response = co_await next(request);
    if (allow_origin(request, response) && !options_.exposed_headers.empty()) {
      response.set_header("Access-Control-Expose-Headers", as_list(options_.exposed_headers));
    }
    co_return response;
  }

 private:
  [[nodiscard]] bool is_listed(std::string_view origin) const noexcept {
    return std::ranges::find(options_.origins, origin) != options_.origins.end();
  }

  /// Marks `response` as one that the request's origin may read, if that is so.
  bool allow_origin(const Request& request, Response& response) const {
    if (!allows_any_) detail::vary_by(response, "Origin");
    const std::string_view origin = allows_any_ ? "*" : request.header("Origin").value_or("");
    if (!is_listed(origin)) return false;
    response.set_header("Access-Control-Allow-Origin", origin);
    if (options_.credentials) response.set_header("Access-Control-Allow-Credentials", "true");
    return true;
  }

  /// The browser compares its request with these lists.
  [[nodiscard]] Response answer_preflight(const Request& request) const {
    Response response(204);
    if (!allow_origin(request, response)) return response;
    response.add_header("Access-Control-Allow-Methods", as_list(options_.methods));
    if (!options_.headers.empty()) {
      response.add_header("Access-Control-Allow-Headers", as_list(options_.headers));
    } else {
      detail::vary_by(response, "Access-Control-Request-Headers");
      if (const auto wanted = request.header("Access-Control-Request-Headers")) {
        response.add_header("Access-Control-Allow-Headers", *wanted);
      }
    }
    const auto age = std::chrono::duration_cast<std::chrono::seconds>(options_.max_age);
    response.add_header("Access-Control-Max-Age", std::to_string(age.count()));
    return response;
  }

  CorsOptions options_;
  bool allows_any_ = false;
};

}  // namespace

Middleware cors(CorsOptions options) {
  return Cors(std::move(options));
}

}  // namespace leat::http
