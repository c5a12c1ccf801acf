#pragma once

#include <optional>

#include "body_reader.hpp"
#include "server/exchange.hpp"
#include "server/reply.hpp"
#include "wire.hpp"

namespace leat::http::detail::http1 {

/// One request's body on its way in, and its response on the way out.
class ServerExchange final : public Exchange {
 public:
  ServerExchange(Service& service, const Head& head, Wire& wire);
  ~ServerExchange() override { wire_.output.take_probe_bytes(); }

  [[nodiscard]] std::string_view version() const noexcept override {
    return head_.is_http_1_0 ? "HTTP/1.0" : "HTTP/1.1";
  }
  [[nodiscard]] std::optional<Address> peer_address() const override {
    return wire_.stream.peer_address();
  }
  [[nodiscard]] const Headers& trailers() const noexcept override { return body_.trailers(); }

  [[nodiscard]] Wire& wire() const noexcept { return wire_; }
  [[nodiscard]] const BodyReader& body() const noexcept { return body_; }

  /// False if the connection should rather be closed than the rest be read for nothing.
  [[nodiscard]] bool can_discard() const noexcept;
  Task<> discard();

  /// Appends the response's head, and its body if that is at hand and fits; `outcome.whole` says
  /// whether that was all. True if the connection may carry another request, which it never does
  /// without `may_keep_alive`.
  bool append_response(const Response& response, const Reply& reply, bool may_keep_alive);
  /// HTTP/1.0 has no chunks, so there only the end of the stream can end a body with no length.
  [[nodiscard]] bool ends_with_stream(const Reply& reply) const noexcept {
    return reply.sends_body && !reply.length && head_.is_http_1_0;
  }
  /// Sends a body that did not fit behind the head, and logs a producer's failure.
  Task<> send_body(const Body& body, const Reply& reply);

 private:
  void append_head(const Response& response, const Reply& reply, bool keeps_alive);
  /// Tells a client that waits for it to send the body.
  void send_continue();
  Task<std::string_view> next_piece() override;
  Task<std::string_view> send_continue_and_read();
  [[nodiscard]] Refusal body_refusal() const noexcept override { return body_.refusal(); }

  const Head& head_;
  Wire& wire_;
  BodyReader body_;
  bool owes_continue_;
};

}  // namespace leat::http::detail::http1
