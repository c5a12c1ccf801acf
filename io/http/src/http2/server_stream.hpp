#pragma once

#include <optional>
#include <string>

#include <leat/runtime/deadline.hpp>

#include "server/exchange.hpp"
#include "server/reply.hpp"
#include "stream.hpp"

namespace leat::http::detail::http2 {

class ServerConnection;

/// One request, from its first header to the end of its response.
class ServerStream final : public Stream, public Exchange {
 public:
  /// Needs the lock, which the destructor must not have.
  ServerStream(ServerConnection& connection, Service& service, std::int32_t id);
  ~ServerStream() override;

  using Stream::has_head;
  using Stream::id;
  using Stream::is_open;

  /// Once the head has come: runs the handler, and sends its response.
  Task<> serve();

  [[nodiscard]] std::string_view version() const noexcept override { return "HTTP/2"; }
  [[nodiscard]] std::optional<Address> peer_address() const override;
  [[nodiscard]] const Headers& trailers() const noexcept override { return input_trailers(); }

 private:
  void on_field(Header field) override;
  bool on_head(bool is_last) override;
  void on_close() noexcept override;
  void on_expect(std::string_view value) noexcept;
  void check_target();

  Task<std::string_view> next_piece() override;
  [[nodiscard]] Refusal body_refusal() const noexcept override { return input_refusal(); }

  Task<> respond();
  /// Tells a client that waits for it to send the body.
  void send_continue();
  void send_head(const Response& response, const Reply& reply);

  ServerConnection& connection_;
  Service& service_;
  RequestHead head_;
  std::string method_;
  std::string path_;
  std::string fields_;
  /// HTTP/2 may split the Cookie header, and a handler expects it whole.
  std::string cookies_;
  bool has_host_ = false;
  bool has_length_ = false;
  bool owes_continue_ = false;

  /// Cancels `respond`. If the client leaves it passes at once, unless a handler must run on.
  Deadline abandoned_;
  bool runs_on_ = false;
};

}  // namespace leat::http::detail::http2
