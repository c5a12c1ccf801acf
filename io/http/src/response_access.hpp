#pragma once

#include <memory>
#include <optional>
#include <string>

#include <leat/http/response.hpp>

namespace leat::http::detail {

struct ResponseExtras {
  /// The request that a client got it for. There is no URL in a handler's response.
  std::string method{};
  std::optional<Url> url{};
  bool is_idempotent = true;

  Headers trailers{};
  Response::Takeover takeover{};
};

/// The parts of a response that only the client and the server touch.
struct ResponseAccess {
  /// Takes any status, and any headers.
  static Response make(int status, Headers headers, Body body, ResponseExtras extras) {
    Response response;
    response.status_ = status;
    response.headers_ = std::move(headers);
    response.body_ = std::move(body);
    response.extras_ = std::make_shared<ResponseExtras>(std::move(extras));
    return response;
  }

  static bool closes(const Response& response) noexcept { return response.closes_; }
  static bool was_received(const Response& response) noexcept {
    return response.extras_ && response.extras_->url;
  }
  /// Null unless it is a handler's 101.
  static const Response::Takeover* takeover(const Response& response) noexcept {
    const bool has_one = response.extras_ && response.extras_->takeover && response.status_ == 101;
    return has_one ? &response.extras_->takeover : nullptr;
  }
  static void set_takeover(Response& response, Response::Takeover takeover) {
    response.extras_ =
        std::make_shared<ResponseExtras>(ResponseExtras{.takeover = std::move(takeover)});
  }
  static void set_trailers(Response& response, const Headers& trailers) {
    if (trailers.empty()) return;
    auto extras = response.extras_ ? std::make_shared<ResponseExtras>(*response.extras_)
                                   : std::make_shared<ResponseExtras>();
    extras->trailers = trailers;
    response.extras_ = std::move(extras);
  }
  static void set_source(Response& response, std::shared_ptr<BodySource> source,
                         std::optional<std::uint64_t> length) {
    response.body_ = Body(std::move(source), length);
  }
  static void set_headers(Response& response, Headers headers) noexcept {
    response.headers_ = std::move(headers);
  }
};

/// Whether a status says "not now".
constexpr bool means_overload(int status) noexcept {
  return status == 429 || status == 503;
}

}  // namespace leat::http::detail
