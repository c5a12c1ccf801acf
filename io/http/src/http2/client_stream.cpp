#include "client_stream.hpp"

#include <fmt/format.h>

#include <leat/runtime/sleep.hpp>
#include <leat/runtime/when.hpp>

#include "wait.hpp"

namespace leat::http::detail::http2 {
namespace {

std::uint64_t limit_on_body(const Outgoing& request) noexcept {
  return request.streams_response ? UINT64_MAX : request.body_size;
}

}  // namespace

ClientStream::ClientStream(ClientSession& connection, const Outgoing& request) noexcept
    : Stream(connection, {request.header_size, limit_on_body(request), request.transfer_time,
                          request.streams_response}),
      connection_(connection),
      request_(request) {}

ClientStream::~ClientStream() {
  if (leave(NGHTTP2_CANCEL)) connection_.check_alive();
}

Task<std::optional<ResponseHead>> ClientStream::send() {
  co_await leat::detail::Checkpoint();
  const bool has_body = request_.body.is_streamed() || !request_.body.bytes().empty();
  if (!send_head(has_body)) co_return std::nullopt;
  if (has_body) {
    if (!has_sent_all()) co_await when_any(upload(), await_objection());
    const auto guard = connection_.lock();
    take_without_reading(false, limit_on_body(request_));
  }
  if (head_is_pending()) co_await await_head();
  co_return take_head();
}

bool ClientStream::send_head(bool has_body) {
  const Url& url = request_.url;
  const std::optional<std::uint64_t> length = request_.announced_length();
  const fmt::format_int digits(length.value_or(0));
  const auto authority = url.authority();
  const auto target = url.target();

  const auto guard = connection_.lock();
  if (connection_.has_ended()) return false;
  Fields& fields = connection_.new_fields();
  fields.add(":method", request_.method);
  fields.add(":scheme", url.is_https() ? "https" : "http");
  fields.add(":authority", request_.headers.get("Host").value_or(authority));
  fields.add(":path", target);
  for (const Header header : request_.headers) {
    if (!equal_ignoring_case(header.name, "Host")) fields.add(header.name, header.value);
  }
  if (length) fields.add("content-length", {digits.data(), digits.size()});

  const nghttp2_data_provider provider = provide(request_.body);
  const std::int32_t id =
      nghttp2_submit_request(connection_.native(), nullptr, fields.data(), fields.size(),
                             has_body ? &provider : nullptr, static_cast<Stream*>(this));
  check_memory(id);
  if (id < 0) return false;
  open(id);
  // A server may send its response while it reads, and would stop reading if that were held back.
  if (has_body) take_without_reading(true, request_.body_size);
  connection_.send();
  return true;
}

Task<> ClientStream::upload() {
  has_begun_body_ = true;
  co_await send_body(request_.body);
}

// A producer may be waiting for something else, and so not learn of this from a write.
Task<> ClientStream::await_objection() {
  while (true) {
    {
      const auto guard = connection_.lock();
      if (!is_open() || refused() || (has_head() && status_ >= 300)) co_return;
      arrival().reset();
    }
    co_await arrival().wait();
  }
}

bool ClientStream::head_is_pending() noexcept {
  const auto guard = connection_.lock();
  if (has_head() || !is_open() || refused() || has_stalled()) return false;
  arrival().reset();
  return true;
}

Task<> ClientStream::await_head() {
  Deadline limit(request_.response_time);
  do {
    const Waited waited = co_await wait_for(arrival(), limit);
    if (waited == Waited::resumed) limit.reset(request_.response_time);
    if (waited == Waited::late) request_.fail(response_too_late);
  } while (head_is_pending());
}

std::optional<ResponseHead> ClientStream::take_head() {
  {
    const auto guard = connection_.lock();
    if (refused()) request_.fail(refused());
    if (has_head()) return ResponseHead{status_, Headers(ValidLines{std::move(fields_)}), length_};
    if (has_stalled()) request_.fail(upload_too_slow);
  }
  const std::optional<std::uint32_t> code = reset_code();
  if (interim_responses_ > 0 || (code && code != NGHTTP2_REFUSED_STREAM)) throw_lost();
  return std::nullopt;
}

void ClientStream::on_field(Header field) {
  if (field.name == ":status") {
    status_ = static_cast<int>(to_number(field.value).value_or(0));
    return;
  }
  if (field.name == "content-length") length_ = to_number(field.value);
  append_field(fields_, field);
}

bool ClientStream::on_head(bool is_last) {
  if (status_ >= 200) {
    if (is_last || !request_.is_answered_with_body(status_)) length_ = 0;
    return true;
  }
  if (status_ < 100) refuse({400, "the status is below 100"});
  if (++interim_responses_ > most_interim_responses) refuse(too_many_interim_responses);
  fields_.clear();
  length_.reset();
  return false;
}

Task<std::string_view> ClientStream::read_some() {
  const std::string_view piece = co_await read();
  if (!piece.empty()) co_return piece;
  const Refusal refusal = input_refusal();
  if (!refusal) co_return piece;
  if (refusal.code() == Errc::truncated) throw_lost();
  request_.fail(refusal);
}

std::optional<std::uint32_t> ClientStream::reset_code() const noexcept {
  const auto guard = connection_.lock();
  // With no id it was never sent.
  return id() == 0 ? NGHTTP2_REFUSED_STREAM : close_code();
}

bool ClientStream::was_refused() const noexcept {
  const bool body_is_spent = request_.body.is_streamed() && has_begun_body_;
  return reset_code() == NGHTTP2_REFUSED_STREAM && !body_is_spent;
}

void ClientStream::throw_lost() const {
  const std::optional<std::uint32_t> code = reset_code();
  if (!code) connection_.throw_lost(request_);
  const bool is_broken = code == NGHTTP2_PROTOCOL_ERROR || code == NGHTTP2_FLOW_CONTROL_ERROR;
  Errc kind = is_broken ? Errc::malformed : Errc::truncated;
  // Only a stream that had no answer is sure to have had no effect.
  if (code == NGHTTP2_REFUSED_STREAM && status_ == 0) kind = Errc::overloaded;
  request_.fail(kind, fmt::format("the stream was reset with {}", nghttp2_http2_strerror(*code)));
}

AnyStream ClientStream::take_stream() {
  request_.fail(Errc::misuse, "HTTP/2 cannot switch protocols");
}

}  // namespace leat::http::detail::http2
