#include "connection.hpp"

#include <leat/runtime/log.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/unwinding.hpp>
#include <leat/runtime/when.hpp>

#include "reply.hpp"
#include "text.hpp"

namespace leat::http::detail {
namespace {

using Arrival = Input::Arrival;
using leat::detail::Error;

void log_failure(Service& service, const Request& request, const Error& error) {
  if (!service.failures.admit()) return;
  // The query is left out, since it may hold secrets.
  log::error("the handler of {} {} failed: {}", request.method(), request.path(), error.message());
}

Response response_to_failure(Service& service, const Request& request, const Refusal& refusal,
                             const Error& error) {
  if (refusal) return Response::error(refusal.status, refusal.reason);
  if (error.code() == Errc::overloaded) return Response::error(503);
  log_failure(service, request, error);
  return Response::error(500);
}

/// Whether a blank line ends after the first `seen` bytes.
bool has_new_blank_line(std::string_view bytes, std::size_t seen) noexcept {
  const std::string_view fresh = bytes.substr(seen - std::min(seen, std::size_t{2}));
  return fresh.find("\n\r\n") != std::string_view::npos ||
         fresh.find("\n\n") != std::string_view::npos;
}

}  // namespace

Connection::Connection(Service& service, AnyStream& stream)
    : service_(service),
      stream_(stream),
      member_(service),
      input_(stream),
      output_(stream, service.limits.transfer_time) {}

// This frame is a part of every idle connection, so all that a request needs is in `exchange`.
Task<> Connection::serve(Service& service, AnyStream stream) {
  Connection self(service, stream);
  Deadline& idle_limit = self.member_.idle_limit;
  for (bool open = true; open;) {
    idle_limit.reset(service.draining() ? Duration::zero() : service.limits.idle_time);
    for (bool was_late = false; !self.request_has_begun();) {
      const Arrival arrival = self.input_.add(co_await self.input_.receive(idle_limit));
      // A request may have reached the socket before a busy loop heard of it, so look once more.
      if (arrival == Arrival::late && !std::exchange(was_late, true)) continue;
      if (arrival != Arrival::bytes) co_return;
      // A flood of blank lines would never let the wait time out.
      if (!self.request_has_begun() && idle_limit.expired()) co_return;
    }
    do {
      open = co_await self.exchange();
    } while (open && self.output_.has_room_for(0) && self.request_has_begun());
    co_await self.output_.flush();
    if (self.output_.broken()) {
      // The client has only a part of a response, and this is how the stream learns of that.
      const leat::detail::Teardown failure(leat::detail::Teardown::Reason::failure);
      stream = {};
      co_return;
    }
  }
}

bool Connection::request_has_begun() noexcept {
  while (input_.pending().starts_with('\r') || input_.pending().starts_with('\n')) {
    input_.consume(1);
  }
  return !input_.pending().empty();
}

Task<bool> Connection::exchange() {
  Head head = parse_head(input_.pending(), service_.limits);
  if (head.incomplete()) co_await await_whole_head(head);
  if (head.refusal) {
    co_await refuse(head);
    co_return false;
  }
  input_.consume(head.size);
  input_.hold_head();
  BodyReader body(head, input_, output_, service_.limits);
  Request request(head, body, stream_);

  // Reading such a body may write, which must not happen beside a flush.
  if (!body.has_arrived() && !output_.empty()) co_await output_.flush();
  if (output_.broken()) co_return false;
  std::optional<Response> response;
  if (output_.empty()) {
    co_await ask(request, body, response);
  } else {
    co_await when_all(ask(request, body, response), flush_unless_ready(response));
  }

  // Once the response has begun, it is too late to ask for the body that its producer may read.
  if (Reply::is_streamed(*response)) body.invite();
  const bool is_last = service_.draining() && !(body.finished() && request_has_begun());
  const Reply reply(head, *response, body.can_discard() && !is_last);
  if (!reply.append_to(output_)) {
    const Result<> sent = co_await attempt(reply.send_body(output_));
    if (!sent && !output_.broken() && !body.refusal()) {
      log_failure(service_, request, sent.failure());
    }
    if (!sent) co_return false;
  }

  if (!body.finished() && body.can_discard()) {
    if (!body.has_arrived()) co_await output_.flush();
    co_await body.discard();
  }
  input_.release_head();
  co_return reply.keeps_alive() && body.finished();
}

Task<> Connection::await_whole_head(Head& head) {
  co_await output_.flush();
  Deadline limit(service_.limits.header_time);
  while (head.incomplete()) {
    const std::size_t seen = input_.pending().size();
    // Its views end with the wait.
    head = {};
    const Arrival arrival = input_.add(co_await input_.receive(limit));
    const std::string_view bytes = input_.pending();
    if (arrival == Arrival::late) {
      head.refusal = {408, "the headers came too slowly"};
    } else if (arrival == Arrival::end) {
      head.refusal = {400, "the connection ended in the middle of the headers"};
    } else if (has_new_blank_line(bytes, seen) || bytes.size() >= service_.limits.header_size) {
      // Parsing again for each byte that trickles in would take quadratic time.
      head = parse_head(bytes, service_.limits);
    }
  }
}

Task<> Connection::refuse(const Head& head) {
  const Response response = Response::error(head.refusal.status, head.refusal.reason);
  const Reply reply(head, response, false);
  if (!reply.append_to(output_)) co_await reply.send_body(output_);
}

Task<> Connection::ask(Request& request, const BodyReader& body,
                       std::optional<Response>& response) {
  try {
    response.emplace(co_await service_.handler(request));
  } catch (...) {
    response =
        response_to_failure(service_, request, body.refusal(), Error(std::current_exception()));
  }
}

Task<> Connection::flush_unless_ready(const std::optional<Response>& response) {
  // The handler may have stopped only because this task's turn was used up.
  if (!response) co_await yield();
  if (!response) co_await output_.flush();
}

}  // namespace leat::http::detail
