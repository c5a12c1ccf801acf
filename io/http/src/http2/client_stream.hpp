#pragma once

#include <optional>
#include <string>

#include "client/connection.hpp"
#include "client_session.hpp"
#include "stream.hpp"

namespace leat::http::detail::http2 {

/// One request. Abandoning it resets its stream, and leaves the connection as good as before.
class ClientStream final : public ClientExchange, Stream {
 public:
  ClientStream(ClientSession& connection, const Outgoing& request) noexcept;
  ~ClientStream() override;

  Task<std::optional<ResponseHead>> send() override;
  [[nodiscard]] bool was_refused() const noexcept override;
  [[noreturn]] void throw_lost() const override;
  Task<std::string_view> read_some() override;
  [[nodiscard]] const Headers& trailers() const noexcept override { return input_trailers(); }
  AnyStream take_stream() override;

 private:
  void on_field(Header field) override;
  bool on_head(bool is_last) override;

  /// False if the connection takes no more requests.
  bool send_head(bool has_body);
  Task<> upload();
  Task<> await_objection();
  Task<> await_head();
  /// Whether the head, or the news that there will be none, is still to come. If so, `arrival`
  /// will be set.
  bool head_is_pending() noexcept;
  std::optional<ResponseHead> take_head();
  [[nodiscard]] std::optional<std::uint32_t> reset_code() const noexcept;

  ClientSession& connection_;
  const Outgoing& request_;
  bool has_begun_body_ = false;

  int status_ = 0;
  std::string fields_;
  std::optional<std::uint64_t> length_;
  int interim_responses_ = 0;
};

}  // namespace leat::http::detail::http2
