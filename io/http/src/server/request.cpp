#include <fmt/format.h>

#include <leat/http/request.hpp>

#include "exchange.hpp"
#include "pattern.hpp"
#include "text.hpp"

namespace leat::http {
namespace {

/// A request that came over no connection.
class MadeExchange final : public detail::Exchange {
 public:
  MadeExchange(std::string_view method, std::string_view target, Headers headers, std::string body)
      : Exchange(nullptr, parsed_),
        method_(method),
        target_(target),
        headers_(std::move(headers)),
        body_(std::move(body)) {
    const std::string_view fault =
        detail::is_token(method_) ? parsed_.target.parse(target_) : "the method is not a token";
    if (!fault.empty()) {
      leat::detail::fail(Errc::malformed,
                         fmt::format("make the request {:?} {:?} ({})", method, target, fault));
    }
    parsed_.method = method_;
    parsed_.fields = headers_.lines();
    parsed_.content_length = body_.size();
    if (!parsed_.target.authority().empty()) parsed_.replace_host(parsed_.target.authority());
  }

  [[nodiscard]] std::optional<Address> peer_address() const override { return std::nullopt; }
  [[nodiscard]] const Headers& trailers() const noexcept override { return trailers_; }

 private:
  Task<std::string_view> next_piece() override { co_return std::exchange(unread_, {}); }
  [[nodiscard]] detail::Refusal body_refusal() const noexcept override { return {}; }

  std::string method_;
  std::string target_;
  Headers headers_;
  Headers trailers_;
  std::string body_;
  std::string_view unread_ = body_;
  detail::RequestHead parsed_;
};

}  // namespace

Request::Request(std::string_view method, std::string_view target, Headers headers,
                 std::string body)
    : owned_(std::make_unique<MadeExchange>(method, target, std::move(headers), std::move(body))),
      exchange_(*owned_) {}

Request::Request(detail::Exchange& exchange) noexcept : exchange_(exchange) {}

Request::~Request() {
  exchange_.end();
}

std::string_view Request::method() const noexcept {
  return exchange_.head().method;
}

std::string_view Request::version() const noexcept {
  return exchange_.version();
}

std::string_view Request::target() const noexcept {
  return exchange_.head().target.text();
}

std::string_view Request::path() const noexcept {
  return exchange_.head().target.path();
}

std::string_view Request::query() const noexcept {
  return exchange_.head().target.query();
}

std::optional<std::string> Request::query(std::string_view name) const {
  return detail::find_in_query(query(), name);
}

std::string_view Request::route() const noexcept {
  return exchange_.route();
}

std::string_view Request::parameter(std::string_view name) const {
  const auto found = detail::find_parameter(route(), path(), name);
  if (found) return exchange_.head().target.unescaped(*found);
  leat::detail::fail(Errc::misuse, fmt::format("the route {:?} has no {{{}}}", route(), name));
}

std::optional<std::string_view> Request::header(std::string_view name) const noexcept {
  return detail::find_field(exchange_.head().fields, name);
}

std::vector<Header> Request::headers() const {
  return {Headers::Iterator(exchange_.head().fields), Headers::Iterator()};
}

const Headers& Request::trailers() const noexcept {
  return exchange_.trailers();
}

std::optional<std::uint64_t> Request::content_length() const noexcept {
  return exchange_.head().content_length;
}

std::optional<Address> Request::peer_address() const {
  return exchange_.peer_address();
}

Task<std::string_view> Request::read_some() {
  return exchange_.read_some();
}

Task<std::string&> Request::body() {
  return exchange_.gather();
}

bool Request::disconnected() const noexcept {
  return exchange_.client_has_left();
}

Task<> Request::wait_for_disconnect() const {
  return exchange_.wait_for_departure();
}

Task<> Request::wait_for_shutdown() const {
  return exchange_.wait_for_shutdown();
}

std::exception_ptr Request::failure() const noexcept {
  return exchange_.failure();
}

void Request::on_end(std::function<void(const Outcome&)> observer) {
  exchange_.add_observer(std::move(observer));
}

}  // namespace leat::http
