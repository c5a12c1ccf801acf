#pragma once

// A connection takes one request at a time, so its responses are in order.
//
// Invariants:
// - Responses gather in the output while further requests are at hand, and are sent before anything
//   is waited for: input, or a handler.
// - Whatever could be read as the start of a request begins exactly where the last body ended. When
//   that is in doubt, the connection ends.

#include "server/service.hpp"
#include "server_exchange.hpp"

namespace leat::http::detail::http1 {

class ServerConnection {
 public:
  static Task<> serve(Service& service, AnyStream stream);

 private:
  /// What becomes of the connection after a response.
  enum class Next { request, clean_end, reset };

  ServerConnection(Service& service, AnyStream& stream);

  /// Skips the blank lines that may come before a request. True if something is left.
  bool request_has_begun() noexcept;
  /// Answers requests for as long as the next is at hand and the output has room.
  Task<Next> answer_requests();
  /// For the response of `exchange`: whether the server's stop leaves room for a request after it.
  bool may_go_on(const ServerExchange& exchange) noexcept;
  /// Sends a body that did not fit behind its head, or hands the connection over, and discards the
  /// rest of the request.
  Task<Next> finish(ServerExchange& exchange, const Response& response, const Reply& reply);
  Task<> await_whole_head(Head& head);
  Task<Next> hand_over(ServerExchange& exchange, const Response::Takeover& takeover);
  /// A client of HTTP/2 begins with the same bytes whether or not TLS has agreed on that.
  [[nodiscard]] bool begins_http2() const noexcept;
  Task<Next> serve_http2();

  Service& service_;
  Service::Member member_;
  Wire wire_;
  bool is_first_ = true;
};

}  // namespace leat::http::detail::http1
