#include "client_connection.hpp"

#include <poll.h>

#include <fmt/format.h>

#include <leat/io/detail/polling.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/when.hpp>

#include "body_reader.hpp"
#include "body_writer.hpp"
#include "client/proxies.hpp"

namespace leat::http::detail::http1 {

class Connection::Exchange final : public ClientExchange {
 public:
  Exchange(Connection& connection, const Outgoing& request) noexcept
      : connection_(connection),
        input_(connection.wire_.input),
        output_(connection.wire_.output),
        request_(request) {}

  ~Exchange() override {
    if (!body_) return;
    connection_.is_reusable_ = sent_all_ && head_.keep_alive && body_->finished() &&
                               input_.pending().empty() && input_.size_ahead() == 0 &&
                               !input_.has_ended();
  }

  Task<std::optional<ResponseHead>> send() override;
  [[noreturn]] void throw_lost() const override;
  Task<std::string_view> read_some() override;
  [[nodiscard]] const Headers& trailers() const noexcept override { return body_->trailers(); }
  AnyStream take_stream() override {
    body_.reset();
    return input_.hand_over(std::move(connection_.stream_));
  }

 private:
  void append_head();
  void append_header(std::string_view name, std::string_view value);
  Task<> upload();
  Task<> listen_during_upload();
  /// Leaves `head_` incomplete if the connection ends without a byte of it.
  /// Cancellation: loses nothing.
  Task<> read_head(Duration time_allowed);
  void take_heads();
  ResponseHead begin_body();

  Connection& connection_;
  Input& input_;
  Output& output_;
  const Outgoing& request_;
  StatusHead head_;
  std::optional<BodyReader> body_;
  int interim_responses_ = 0;
  bool sent_all_ = false;
};

Task<std::optional<ResponseHead>> Connection::Exchange::send() {
  connection_.is_reusable_ = false;
  output_.set_transfer_time(request_.transfer_time);
  append_head();
  const Body& body = request_.body;
  if (!body.is_streamed() && output_.has_room_for(body.bytes().size())) {
    output_.append(body.bytes());
    co_await output_.flush();
    sent_all_ = !output_.broken();
  } else {
    co_await when_any(upload(), listen_during_upload());
  }
  if (head_.incomplete()) {
    if (output_.timed_out()) request_.fail(upload_too_slow);
    // A server that has stopped the request by closing may have said why.
    co_await read_head(request_.response_time);
  }
  if (head_.incomplete()) co_return std::nullopt;
  co_return begin_body();
}

void Connection::Exchange::append_head() {
  const Url& url = request_.url;
  output_.append(request_.method, " ");
  if (request_.method == "CONNECT") {
    const std::string address = fmt::format("{}:{}", url.host(), url.port());
    output_.append(address, " HTTP/1.1\r\n");
    append_header("Host", address);
  } else {
    if (connection_.is_to_proxy_) output_.append(url.origin());
    output_.append(url.target(), " HTTP/1.1\r\n");
    if (!request_.headers.contains("Host")) append_header("Host", url.authority());
  }
  output_.append(request_.headers.lines());
  if (!connection_.proxy_credentials_.empty()) {
    append_header("Proxy-Authorization", connection_.proxy_credentials_);
  }
  if (!request_.upgrade.empty()) {
    append_header("Connection", "Upgrade");
    append_header("Upgrade", request_.upgrade);
  }
  if (!request_.body.length()) {
    append_header("Transfer-Encoding", "chunked");
  } else if (const auto length = request_.announced_length()) {
    append_header("Content-Length", fmt::format_int(*length).c_str());
  }
  output_.append(crlf);
}

void Connection::Exchange::append_header(std::string_view name, std::string_view value) {
  output_.append(name, ": ", value, crlf);
}

Task<> Connection::Exchange::upload() {
  const auto length = request_.body.length();
  FramingWriter writer(output_, !length, length);
  const Result<> written = co_await attempt(writer.send(request_.body));
  if (!written && !output_.broken()) written.failure().raise();
  co_await output_.flush();
  sent_all_ = !output_.broken();
}

// A server may refuse a body without reading it, or send its response while it reads. In either
// case a client that only wrote would wait for ever.
Task<> Connection::Exchange::listen_during_upload() {
  co_await read_head(Duration::max());
  if (head_.incomplete() || head_.status >= 300) co_return;
  while (!input_.has_ended()) {
    if (input_.size_ahead() > request_.body_size) request_.fail(body_too_large);
    co_await input_.read_ahead();
  }
  co_await sleep(Duration::max());
}

Task<> Connection::Exchange::read_head(Duration time_allowed) {
  Deadline limit(time_allowed);
  while (head_.incomplete()) {
    const std::size_t seen = input_.pending().size();
    const Input::Arrival arrival = co_await input_.await_more(limit);
    if (arrival == Input::Arrival::resumed) limit.reset(time_allowed);
    if (arrival == Input::Arrival::late) request_.fail(response_too_late);
    if (arrival == Input::Arrival::end) {
      if (seen == 0 && interim_responses_ == 0) co_return;
      request_.fail(Errc::truncated, "the connection ended in the middle of the headers");
    }
    if (seen == 0 || may_be_whole(input_.pending(), seen, request_.header_size)) take_heads();
  }
}

void Connection::Exchange::take_heads() {
  while (!input_.pending().empty()) {
    head_ = parse_status_head(input_.pending(), request_.header_size);
    if (head_.refusal) request_.fail(head_.refusal);
    input_.consume(head_.size);
    if (head_.incomplete() || head_.status >= 200) return;
    if (head_.status == 101) {
      if (!request_.upgrade.empty()) return;
      request_.fail(Errc::malformed, "the server switched protocols unasked");
    }
    if (++interim_responses_ > most_interim_responses) request_.fail(too_many_interim_responses);
    head_ = {};
  }
}

ResponseHead Connection::Exchange::begin_body() {
  const int status = head_.status;
  const std::optional<std::uint64_t> length =
      request_.is_answered_with_body(status) ? head_.content_length : 0;
  const Limits limits{.header_size = request_.header_size,
                      .body_size = request_.streams_response ? UINT64_MAX : request_.body_size,
                      .transfer_time = request_.transfer_time};
  using Ending = BodyReader::Ending;
  body_.emplace(input_, limits, length, head_.chunked ? Ending::last_chunk : Ending::end_of_stream);
  body_->allow_folded_trailers();
  if (request_.streams_response) body_->allow_any_pace();
  if (status == 101) head_.keep_alive = false;
  return {status, std::move(head_.headers), length};
}

Task<std::string_view> Connection::Exchange::read_some() {
  const std::string_view piece = co_await body_->next();
  if (body_->refusal()) request_.fail(body_->refusal());
  co_return piece;
}

void Connection::Exchange::throw_lost() const {
  request_.fail(input_.failure() ? input_.failure().code() : Errc::truncated,
                "the connection ended before the response");
}

Connection::Connection(AnyStream stream, const std::optional<Url>& proxy)
    : stream_(std::move(stream)), is_to_proxy_(proxy.has_value()) {
  if (proxy && !proxy->user_info().empty()) proxy_credentials_ = basic_credentials(*proxy);
}

Task<bool> Connection::is_stale() {
  if (const int socket = stream_.native_handle(); socket >= 0)
    co_return leat::detail::has_event(socket, POLLIN);
  Deadline at_once(Duration::zero());
  co_return wire_.input.add(co_await wire_.input.receive(at_once)) != Input::Arrival::late;
}

std::unique_ptr<ClientExchange> Connection::begin(const Outgoing& request) {
  return std::make_unique<Exchange>(*this, request);
}

}  // namespace leat::http::detail::http1
