#include "redirect.hpp"

#include "proxies.hpp"
#include "text.hpp"

namespace leat::http::detail {
namespace {

/// A POST becomes a GET at a 301 or 302 too, since that is what servers expect of browsers.
bool turns_into_get(std::string_view method, int status) noexcept {
  return status == 303 ? method != "HEAD" : status <= 302 && method == "POST";
}

bool describes_content(std::string_view name) noexcept {
  return equal_ignoring_case(name.substr(0, 8), "Content-");
}

/// Credentials go by many names, such as X-Api-Key, so only what is known to be none is listed.
bool may_leave_origin(std::string_view name) noexcept {
  return describes_content(name) ||
         has_item(
             "Accept,Accept-Encoding,Accept-Language,Cache-Control,If-Match,If-Modified-Since,"
             "If-None-Match,If-Range,If-Unmodified-Since,Range,Sec-WebSocket-Key,"
             "Sec-WebSocket-Version,User-Agent",
             name);
}

}  // namespace

std::optional<Url> redirect_target(const Outgoing& request, const ResponseHead& head) {
  const int status = head.status;
  if ((status < 301 || status > 303) && status != 307 && status != 308) return std::nullopt;
  if (request.body.is_streamed() && !turns_into_get(request.method, status)) return std::nullopt;
  const auto location = head.headers.get("Location");
  if (!location) return std::nullopt;
  std::optional<Url> target = request.url.resolve(*location);
  if (!target) request.fail(Errc::malformed, "a redirect leads to no http or https URL");
  return target;
}

Outgoing redirected(Outgoing request, int status, Url target) {
  const bool drops_body = turns_into_get(request.method, status);
  const bool leaves_origin = target.origin() != request.url.origin();
  if (drops_body) {
    request.method = "GET";
    request.body = {};
  }
  Headers kept;
  for (const Header header : request.headers) {
    if (drops_body && describes_content(header.name)) continue;
    if (!leaves_origin || may_leave_origin(header.name)) kept.add(header.name, header.value);
  }
  request.headers = std::move(kept);
  request.url = std::move(target);
  apply_user_info(request);
  return request;
}

void apply_user_info(Outgoing& request) {
  if (request.url.user_info().empty() || request.headers.contains("Authorization")) return;
  request.headers.add("Authorization", basic_credentials(request.url));
}

}  // namespace leat::http::detail
