#include "server_stream.hpp"

#include <fmt/format.h>

#include <leat/runtime/attempt.hpp>
#include <leat/runtime/timeout.hpp>

#include "date.hpp"
#include "response_access.hpp"
#include "server_connection.hpp"

namespace leat::http::detail::http2 {
namespace {

constexpr std::size_t usual_size_of_fields = 250;

}  // namespace

ServerStream::ServerStream(ServerConnection& connection, Service& service, std::int32_t id)
    : Stream(connection,
             {service.limits.header_size, service.limits.body_size, service.limits.transfer_time}),
      Exchange(&service, head_),
      connection_(connection),
      service_(service) {
  // Growing a header at a time would take several allocations.
  fields_.reserve(usual_size_of_fields);
  open(id);
  nghttp2_session_set_stream_user_data(connection.native(), id, static_cast<Stream*>(this));
}

ServerStream::~ServerStream() {
  // After a whole response, this only asks the client not to send the rest of its body.
  leave(has_sent_all() ? NGHTTP2_NO_ERROR : NGHTTP2_INTERNAL_ERROR);
}

std::optional<Address> ServerStream::peer_address() const {
  return connection_.peer_address();
}

// nghttp2 has checked the characters, the order of the pseudo-headers, and what may not repeat.
void ServerStream::on_field(Header field) {
  if (field.name == ":method") {
    method_ = field.value;
  } else if (field.name == ":path") {
    path_ = field.value;
  } else if (field.name == ":authority" || field.name == "host") {
    if (std::exchange(has_host_, true)) return;
    if (!is_host(field.value)) refuse(bad_host);
    append_field(fields_, {"host", field.value});
  } else if (field.name == "cookie") {
    cookies_.append(cookies_.empty() ? "" : "; ").append(field.value);
  } else if (!field.name.starts_with(':')) {
    append_field(fields_, field);
    if (field.name == "expect") on_expect(field.value);
    if (field.name == "content-length") {
      has_length_ = true;
      head_.content_length = to_number(field.value);
    }
  }
}

void ServerStream::on_expect(std::string_view value) noexcept {
  if (value.empty()) return;
  owes_continue_ = equal_ignoring_case(value, "100-continue");
  if (!owes_continue_) refuse(unmet_expectation);
}

bool ServerStream::on_head(bool is_last) {
  if (!cookies_.empty()) append_field(fields_, {"cookie", cookies_});
  head_.method = method_;
  head_.fields = fields_;
  if (!has_length_ && !is_last) head_.content_length.reset();
  check_target();
  if (head_.content_length > service_.limits.body_size) refuse(body_too_large);
  head_.refusal = refused();
  if (is_last || head_.refusal) owes_continue_ = false;
  return true;
}

void ServerStream::check_target() {
  if (method_ == "CONNECT") return refuse(not_a_proxy);
  // nghttp2 checks this only for the schemes that it knows.
  if (!path_.starts_with('/') && !(path_ == "*" && method_ == "OPTIONS")) {
    return refuse({400, "the path does not begin with a slash"});
  }
  const std::string_view fault = head_.target.parse(path_);
  if (!fault.empty()) refuse({400, fault});
}

void ServerStream::on_close() noexcept {
  if (has_sent_end()) return;
  // This counts the resets that a client provokes, as well as those that it sends.
  if (close_code()) connection_.count_reset();
  note_departure();
  if (!runs_on_) abandoned_.reset(Duration::zero());
}

Task<> ServerStream::serve() {
  if (client_has_left() && only_reads()) co_return;
  co_await timeout(abandoned_, respond());
}

Task<> ServerStream::respond() {
  const Semaphore::Permit permit = co_await connection_.await_turn();
  runs_on_ = !only_reads();
  if (runs_on_) abandoned_.reset(TimePoint::max());

  Request request(*this);
  std::optional<Response> response;
  if (const Handler& handler = service_.handler_for(request); handler.is_plain()) {
    run_plain_handler(handler, request, response);
  } else {
    co_await run_handler(handler, request, response);
  }
  if (client_has_left()) co_return;
  runs_on_ = false;

  const Body& body = response->content();
  // Once the response has begun, it is too late to ask for the body that its producer may read.
  if (body.is_streamed()) send_continue();
  const Reply reply(head_.method, *response);
  const leat::detail::OnExit count([this] {
    outcome.body_size = size_sent();
    outcome.whole = has_sent_all();
  });
  send_head(*response, reply);
  if (!has_sent_all()) {
    const Result<bool> sent = co_await attempt(reply.sends_body ? send_body(body) : await_sent());
    if (!sent) log_failure(sent.failure());
  }
  if (ResponseAccess::closes(*response)) connection_.take_no_more_streams();
}

Task<std::string_view> ServerStream::next_piece() {
  send_continue();
  return read();
}

void ServerStream::send_continue() {
  if (!std::exchange(owes_continue_, false)) return;
  const auto guard = connection_.lock();
  if (!is_open()) return;
  Fields& fields = connection_.new_fields();
  fields.add(":status", "100");
  check_memory(nghttp2_submit_headers(connection_.native(), NGHTTP2_FLAG_NONE, id(), nullptr,
                                      fields.data(), fields.size(), nullptr));
  connection_.send();
}

void ServerStream::send_head(const Response& response, const Reply& reply) {
  const fmt::format_int status(response.status());
  const fmt::format_int length(reply.length.value_or(0));
  const auto guard = connection_.lock();
  Fields& fields = connection_.new_fields();
  fields.add(":status", {status.data(), status.size()});
  fields.add("date", current_date());
  fields.add(response.headers());
  if (reply.needs_default_type) fields.add("content-type", default_content_type);
  if (reply.describes_body && reply.length) {
    fields.add("content-length", {length.data(), length.size()});
  }

  const Body& body = response.content();
  std::optional<nghttp2_data_provider> provider;
  if (reply.sends_body && (body.is_streamed() || !body.bytes().empty())) provider = provide(body);
  if (provider && (body.is_streamed() || body.bytes().size() > frame_size)) {
    // By default nghttp2 sends one response after another, and a long one would hold up the rest.
    const nghttp2_extpri in_turns{NGHTTP2_EXTPRI_DEFAULT_URGENCY, 1};
    nghttp2_session_change_extpri_stream_priority(connection_.native(), id(), &in_turns, 1);
  }
  check_memory(nghttp2_submit_response(connection_.native(), id(), fields.data(), fields.size(),
                                       provider ? &*provider : nullptr));
  connection_.send();
}

}  // namespace leat::http::detail::http2
