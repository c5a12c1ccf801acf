#include <fmt/format.h>

#include <leat/http/response.hpp>
#include <leat/runtime/overloaded.hpp>

#include "date.hpp"
#include "response_access.hpp"
#include "text.hpp"

namespace leat::http {
namespace {

using leat::detail::fail;

void check_not_the_servers(std::string_view name) {
  for (const std::string_view own : {"Connection", "Content-Length", "Date", "Transfer-Encoding"}) {
    if (detail::equal_ignoring_case(name, own)) {
      fail(Errc::misuse, fmt::format("set the header {} (the server sets it)", name));
    }
  }
}

class Gatherer final : public BodyWriter {
 public:
  explicit Gatherer(std::uint64_t limit) noexcept : limit_(limit) {}

  Task<> write(Bytes piece) override {
    if (piece.size() > limit_ - bytes.size()) {
      fail(Errc::too_large, fmt::format("read a body of more than {} bytes", limit_));
    }
    bytes.append(piece.data(), piece.size());
    co_return;
  }
  void add_trailer(std::string_view name, std::string_view value) override {
    trailers.add(name, value);
  }

  std::string bytes;
  Headers trailers;

 private:
  std::uint64_t limit_;
};

Task<> lost_body(BodyWriter& /*out*/) {
  fail(Errc::truncated, "read a body after an earlier read of it stopped part of the way");
}

}  // namespace

Response::Response(int status, std::string body) : body_(std::move(body)) {
  set_status(status);
}

Response Response::error(int status, std::string_view detail) {
  return Response(status, fmt::format("{} {}{}{}\n", status, reason_phrase(status),
                                      detail.empty() ? "" : ": ", detail));
}

Response Response::stream(Producer producer, std::optional<std::uint64_t> length) {
  Response response;
  response.body_ = Body::stream(std::move(producer), length);
  return response;
}

void Response::set_status(int status) {
  if (status < 200 || status > 599) {
    fail(Errc::misuse, fmt::format("respond with the status {} (it must be 200 to 599)", status));
  }
  status_ = status;
}

void Response::check() const {
  if (status_ < 400) return;
  const std::error_code code(status_, status_category());
  const bool was_received = detail::ResponseAccess::was_received(*this);
  const std::string request =
      was_received ? fmt::format("{} {}", extras_->method, extras_->url->redacted()) : "a request";
  if (!detail::means_overload(status_) || (was_received && !extras_->is_idempotent)) {
    fail(code, request);
  }
  const std::string context = fmt::format("{}: {}", request, code.message());
  if (const auto delay = retry_after()) throw Overloaded(*delay, context);
  throw Overloaded(context);
}

std::optional<Duration> Response::retry_after() const {
  constexpr std::uint64_t most_seconds = 3600;
  const std::string_view value = header("Retry-After").value_or("");
  std::uint64_t seconds = detail::to_number(value).value_or(0);
  if (const auto time = detail::parse_date(value)) {
    // The server's clock may differ from ours.
    const auto sent = detail::parse_date(header("Date").value_or("")).value_or(std::time(nullptr));
    if (*time > sent) seconds = static_cast<std::uint64_t>(*time - sent);
  }
  // No delay at all would have callers try again as fast as they can.
  if (seconds == 0) return std::nullopt;
  return std::chrono::seconds(std::min(seconds, most_seconds));
}

const Url& Response::url() const {
  if (!extras_ || !extras_->url) fail(Errc::misuse, "ask for the URL of a handler's response");
  return *extras_->url;
}

const Headers& Response::trailers() const noexcept {
  static const Headers none;
  if (body_.stream_ && body_.stream_->source) return body_.stream_->source->trailers();
  return extras_ ? extras_->trailers : none;
}

void Response::add_header(std::string_view name, std::string_view value) {
  check_not_the_servers(name);
  headers_.add(name, value);
}

void Response::set_header(std::string_view name, std::string_view value) {
  check_not_the_servers(name);
  headers_.set(name, value);
}

Task<std::string_view> Response::read_some() {
  if (!body_.stream_ || !body_.stream_->source) {
    fail(Errc::misuse, "read_some needs a response from Client::stream, before any read_body");
  }
  return body_.stream_->source->read_some();
}

Task<std::string&> Response::read_body(std::uint64_t limit) {
  if (!body_.is_streamed()) co_return body_.bytes_;
  const Body streamed = std::exchange(body_, Body::stream(lost_body));
  Gatherer gatherer(limit);
  co_await streamed.write_to(gatherer);
  detail::ResponseAccess::set_trailers(*this, gatherer.trailers);
  body_ = std::move(gatherer.bytes);
  co_return body_.bytes_;
}

}  // namespace leat::http
