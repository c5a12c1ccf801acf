#pragma once

#include <optional>

#include <leat/http/client_options.hpp>

#include "client/connection.hpp"
#include "session.hpp"

namespace leat::http::detail::http2 {

/// The client's side of a session, and its stream. These calls take the lock themselves.
class ClientSession final : public Session {
 public:
  ClientSession(AnyStream stream, const ClientOptions& options);

  /// Reads and writes until either side ends the connection, and then closes it. It does not fail.
  /// Cancellation: says goodbye, if that takes no waiting.
  Task<> run();
  /// False if the connection ended first.
  Task<bool> await_settings();

  /// As in `ClientConnection`.
  [[nodiscard]] std::size_t capacity() noexcept;
  /// For when a request is given up. A dead connection looks no different from a slow server, and
  /// would be given one request after another, so this asks for a sign of life.
  void check_alive() noexcept;
  [[noreturn]] void throw_lost(const Outgoing& request);

 private:
  void on_settings() noexcept override;
  void on_end() noexcept override { has_answered_.set(); }
  void after_input() override;

  Task<> converse();
  Task<Error> write_all();
  Task<> hang_up();

  AnyStream stream_;
  const Duration transfer_time_;
  Event has_answered_;
  bool has_settings_ = false;
  std::optional<TimePoint> pinged_at_;
};

}  // namespace leat::http::detail::http2
