#include "reply.hpp"

#include "exchange.hpp"
#include "response_access.hpp"

namespace leat::http {

void detail::make_fit_to_forward(Response& response, std::string_view method) {
  // Another server may have sent any three digits.
  response.set_status(response.status());
  if (method == "HEAD" && response.content().length() == 0U) {
    // The server describes a streamed body without asking for it.
    const auto length = to_number(response.header("Content-Length").value_or(""));
    response.set_body(Body::stream([](BodyWriter& /*out*/) {}, length));
  }
  Headers headers = end_to_end(response.headers());
  headers.remove("Date");
  ResponseAccess::set_headers(response, std::move(headers));
}

Response Response::upgrade(const Request& request, std::string_view protocol, Takeover takeover) {
  if (!takeover) leat::detail::fail(Errc::misuse, "upgrade with no function to take over");
  const detail::RequestHead& head = detail::Exchange::of(request).head();
  if (!head.may_upgrade || !detail::field_has_item(head.fields, "Upgrade", protocol)) {
    Response refusal = error(426);
    refusal.add_header("Upgrade", protocol);
    return refusal;
  }
  return detail::ResponseAccess::make(101, {{"Upgrade", protocol}}, {},
                                      {.takeover = std::move(takeover)});
}

}  // namespace leat::http
