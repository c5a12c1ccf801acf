#include "server_connection.hpp"

#include "client_watch.hpp"
#include "http2/server_connection.hpp"
#include "response_access.hpp"
#include "server/ending.hpp"

namespace leat::http::detail::http1 {
namespace {

using Arrival = Input::Arrival;
using leat::detail::Delay;
using Work = ClientWatch::Work;

// A frame of its own, without which that of `answer_requests` would be too large for the pool.
Task<> watched(ServerExchange& exchange, Task<> work, Work if_left) {
  ClientWatch watch(exchange, std::move(work), if_left);
  co_await watch.run();
  watch.check();
}

}  // namespace

ServerConnection::ServerConnection(Service& service, AnyStream& stream)
    : service_(service), member_(service), wire_(stream, service.limits.transfer_time) {}

// This frame is a part of every idle connection, so all that a request needs is elsewhere.
Task<> ServerConnection::serve(Service& service, AnyStream stream) {
  ServerConnection self(service, stream);
  Deadline& idle_limit = self.member_.idle_limit;
  Wire& wire = self.wire_;
  for (Next next = Next::request; next == Next::request;) {
    const Delay idle_time = service.draining() ? Duration::zero() : service.limits.idle_time;
    idle_limit.reset(idle_time.after(leat::detail::recent_time()));
    for (bool was_late = false; !self.request_has_begun();) {
      const Arrival arrival = wire.input.add(co_await wire.input.receive(idle_limit));
      // A request may have reached the socket before a busy loop heard of it, so look once more.
      if (arrival == Arrival::late && !std::exchange(was_late, true)) continue;
      if (arrival != Arrival::bytes) co_return;
      // A flood of blank lines would never let the wait time out.
      if (!self.request_has_begun() && idle_limit.expired()) co_return;
    }
    next = co_await self.answer_requests();
    co_await wire.output.flush();
    if (wire.output.broken()) next = Next::reset;
    if (next == Next::reset) break_off(stream);
  }
}

bool ServerConnection::request_has_begun() noexcept {
  Input& input = wire_.input;
  while (input.pending().starts_with('\r') || input.pending().starts_with('\n')) input.consume(1);
  return !input.pending().empty();
}

// A request that has no body, and whose handler is plain, costs no frame and no allocation.
Task<ServerConnection::Next> ServerConnection::answer_requests() {
  do {
    Head head = parse_head(wire_.input.pending(), service_.limits);
    if (head.incomplete()) co_await await_whole_head(head);
    if (wire_.output.broken()) co_return Next::reset;
    if (head.refusal && begins_http2()) co_return co_await serve_http2();
    is_first_ = false;
    wire_.input.consume(head.size);
    wire_.input.hold_head();
    const leat::detail::OnExit release([this] { wire_.input.release_head(); });

    ServerExchange exchange(service_, head, wire_);
    Request request(exchange);
    std::optional<Response> response;
    if (const Handler& handler = service_.handler_for(request); handler.is_plain()) {
      co_await leat::detail::Checkpoint();
      exchange.run_plain_handler(handler, request, response);
    } else {
      co_await watched(exchange, exchange.run_handler(handler, request, response),
                       exchange.only_reads() ? Work::is_cancelled : Work::runs_on);
      if (exchange.client_has_left()) co_return Next::reset;
    }

    const Reply reply(head.method, *response);
    const bool keeps_alive = exchange.append_response(*response, reply, may_go_on(exchange));
    if (!exchange.outcome.whole || !exchange.body().finished() || response->status() == 101) {
      const Next next = co_await finish(exchange, *response, reply);
      if (next != Next::request) co_return next;
    }
    if (!keeps_alive) co_return Next::clean_end;
  } while (wire_.output.has_room_for(0) && request_has_begun());
  co_return Next::request;
}

bool ServerConnection::may_go_on(const ServerExchange& exchange) noexcept {
  return !service_.draining() || (exchange.body().finished() && request_has_begun());
}

Task<ServerConnection::Next> ServerConnection::finish(ServerExchange& exchange,
                                                      const Response& response,
                                                      const Reply& reply) {
  if (const auto* takeover = ResponseAccess::takeover(response)) {
    co_return co_await hand_over(exchange, *takeover);
  }
  if (!exchange.outcome.whole) {
    const Body& body = response.content();
    Task<> sending = exchange.send_body(body, reply);
    if (body.is_streamed()) sending = watched(exchange, std::move(sending), Work::is_cancelled);
    co_await std::move(sending);
  }
  if (!exchange.outcome.whole) {
    // Any other framing shows by itself that something is missing.
    co_return exchange.ends_with_stream(reply) ? Next::reset : Next::clean_end;
  }
  if (!exchange.body().finished() && exchange.can_discard()) co_await exchange.discard();
  co_return exchange.body().finished() ? Next::request : Next::clean_end;
}

Task<> ServerConnection::await_whole_head(Head& head) {
  co_await wire_.output.flush();
  const Limits& limits = service_.limits;
  Deadline limit(limits.header_time);
  while (head.incomplete()) {
    const std::size_t seen = wire_.input.pending().size();
    // Its views end with the wait.
    head = {};
    const Arrival arrival = co_await wire_.input.await_more(limit);
    if (arrival == Arrival::resumed) limit.reset(limits.header_time);
    if (arrival == Arrival::late) {
      head.refusal = {408, "the headers came too slowly"};
    } else if (arrival == Arrival::end) {
      head.refusal = {400, "the connection ended in the middle of the headers"};
    } else if (may_be_whole(wire_.input.pending(), seen, limits.header_size)) {
      head = parse_head(wire_.input.pending(), limits);
    }
  }
}

Task<ServerConnection::Next> ServerConnection::hand_over(ServerExchange& exchange,
                                                         const Response::Takeover& takeover) {
  co_await wire_.output.flush();
  if (wire_.output.broken()) co_return Next::reset;
  AnyStream stream = wire_.input.hand_over(AnyStream(wire_.stream));
  const Result<> ran = co_await attempt(takeover(stream));
  if (ran) co_return Next::clean_end;
  const std::error_code code = ran.error();
  const bool client_left = code == std::errc::connection_reset || code == std::errc::broken_pipe;
  if (!client_left && code != Errc::cut_off) exchange.log_failure(ran.failure());
  co_return Next::reset;
}

bool ServerConnection::begins_http2() const noexcept {
  return is_first_ && wire_.input.pending().starts_with(http2::ServerConnection::start_of_preface);
}

Task<ServerConnection::Next> ServerConnection::serve_http2() {
  co_await http2::ServerConnection::serve(service_, member_, wire_.stream, wire_.input.pending());
  co_return Next::clean_end;
}

}  // namespace leat::http::detail::http1
