#include "server_exchange.hpp"

#include <leat/runtime/shield.hpp>

#include "body_writer.hpp"
#include "date.hpp"
#include "response_access.hpp"
#include "server/service.hpp"

namespace leat::http::detail::http1 {
namespace {

/// Past this, a new connection costs less than reading what nobody wants.
constexpr std::uint64_t most_discarded = std::uint64_t{256} * 1024;

constexpr std::string_view start_of_any_response = "HTTP/1.1 ";

}  // namespace

ServerExchange::ServerExchange(Service& service, const Head& head, Wire& wire)
    : Exchange(&service, head),
      head_(head),
      wire_(wire),
      body_(wire.input, service.limits, head.content_length),
      owes_continue_(head.expects_continue && !head.refusal && !body_.has_arrived()) {
  wire_.output.offer_probe_bytes(start_of_any_response);
}

Task<std::string_view> ServerExchange::next_piece() {
  return owes_continue_ ? send_continue_and_read() : body_.next();
}

Task<std::string_view> ServerExchange::send_continue_and_read() {
  send_continue();
  // Cancelling the read must not tear this write.
  co_await shield(wire_.output.flush());
  co_return co_await body_.next();
}

void ServerExchange::send_continue() {
  if (!std::exchange(owes_continue_, false)) return;
  Output& output = wire_.output;
  output.append(output.take_probe_bytes(), "100 Continue\r\n\r\n");
  output.offer_probe_bytes(start_of_any_response);
}

bool ServerExchange::can_discard() const noexcept {
  if (head_.refusal) return false;
  // A client that got no "100 Continue" may or may not send its body, so what follows is ambiguous.
  return body_.finished() ||
         (!body_.refusal() && !owes_continue_ && body_.remaining() <= most_discarded);
}

Task<> ServerExchange::discard() {
  if (!body_.has_arrived()) co_await wire_.output.flush();
  co_await body_.discard(most_discarded);
}

bool ServerExchange::append_response(const Response& response, const Reply& reply,
                                     bool may_keep_alive) {
  const Body& body = response.content();
  // Once the response has begun, it is too late to ask for the body that its producer may read.
  if (body.is_streamed()) send_continue();
  const bool keeps_alive = may_keep_alive && head_.keep_alive && can_discard() &&
                           !ResponseAccess::closes(response) && !ends_with_stream(reply);
  append_head(response, reply, keeps_alive);
  if (!reply.sends_body) {
    outcome.whole = true;
  } else if (!body.is_streamed() && wire_.output.has_room_for(body.bytes().size())) {
    wire_.output.append(body.bytes());
    outcome.body_size = body.bytes().size();
    outcome.whole = true;
  }
  return keeps_alive;
}

[[gnu::always_inline]] inline void ServerExchange::append_head(const Response& response,
                                                               const Reply& reply,
                                                               bool keeps_alive) {
  Output& output = wire_.output;
  const std::string_view start = output.take_probe_bytes();
  if (response.status() == 200 && start.size() == start_of_any_response.size()) {
    output.append("HTTP/1.1 200 OK\r\nDate: ", current_date(), crlf);
  } else {
    output.append(start);
    output.append_number(static_cast<std::uint64_t>(response.status()));
    output.append(" ", reason_phrase(response.status()), "\r\nDate: ", current_date(), crlf);
  }
  if (!response.headers().empty()) output.append(response.headers().lines());
  if (reply.needs_default_type) output.append("Content-Type: ", default_content_type, crlf);
  if (reply.describes_body && reply.length) {
    output.append("Content-Length: ");
    output.append_number(*reply.length);
    output.append(crlf);
  } else if (reply.describes_body && !head_.is_http_1_0) {
    output.append("Transfer-Encoding: chunked\r\n");
  }

  if (response.status() == 101) {
    output.append("Connection: Upgrade\r\n");
  } else if (!keeps_alive) {
    output.append("Connection: close\r\n");
  } else if (head_.is_http_1_0) {
    output.append("Connection: keep-alive\r\n");
  }
  output.append(crlf);
}

Task<> ServerExchange::send_body(const Body& body, const Reply& reply) {
  FramingWriter writer(wire_.output, !reply.length && !head_.is_http_1_0, reply.length);
  const leat::detail::OnExit count([&] { outcome.body_size = writer.written(); });
  const Result<> sent = co_await attempt(writer.send(body));
  outcome.whole = static_cast<bool>(sent);
  if (!sent && !wire_.output.broken()) log_failure(sent.failure());
}

}  // namespace leat::http::detail::http1
