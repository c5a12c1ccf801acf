#pragma once

// It is read and written by a task of its own, on the loop that opened it, whether or not a request
// waits. Requests come from that loop alone, so that none depends on a loop that may end first. A
// streamed response may be read and destroyed anywhere.

#include <memory>

#include <leat/http/client_options.hpp>
#include <leat/io/detail/background_reader.hpp>

#include "client/connection.hpp"

namespace leat::http::detail::http2 {

class ClientSession;

class Connection final : public ClientConnection {
 public:
  /// Waits for the server's settings, which say how many requests it takes at once.
  static Task<std::unique_ptr<ClientConnection>> open(AnyStream stream,
                                                      const ClientOptions& options,
                                                      const Outgoing& request);

  Connection(AnyStream stream, const ClientOptions& options);
  ~Connection() override { reader_.stop_now(false); }

  [[nodiscard]] std::size_t capacity() const noexcept override;
  [[nodiscard]] bool multiplexes() const noexcept override { return true; }
  [[nodiscard]] bool is_for_another_loop() const noexcept override {
    return !reader_.runs_here() && !reader_.has_ended();
  }
  Task<bool> is_stale() override { co_return capacity() == 0; }
  std::unique_ptr<ClientExchange> begin(const Outgoing& request) override;
  void close_and_wait() noexcept override { reader_.stop_now(true); }

 private:
  std::shared_ptr<ClientSession> session_;
  leat::detail::BackgroundReader reader_;
};

}  // namespace leat::http::detail::http2
