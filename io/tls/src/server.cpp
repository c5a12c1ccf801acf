#include <leat/tls/server.hpp>

#include "session.hpp"

namespace leat::tls {
namespace {

/// Health checks and browsers open connections that they never use.
bool means_client_left(std::error_code code) noexcept {
  return code == leat::Errc::truncated || code == std::errc::connection_reset ||
         code == std::errc::broken_pipe;
}

}  // namespace

Server::Server(const ServerOptions& options)
    : context_(std::make_shared<detail::tls::Context>(options)) {}

detail::Fallible<Stream> Server::start(std::unique_ptr<detail::tls::Transport> transport) const {
  using detail::tls::Session;
  return detail::Fallible(
      Session::handshake(std::make_shared<Session>(context_, std::move(transport))));
}

Task<std::optional<Stream>> Server::admit(std::unique_ptr<detail::tls::Transport> transport) const {
  Result<Stream> stream = co_await attempt(start(std::move(transport)));
  if (means_client_left(stream.error())) co_return std::nullopt;
  co_return *std::move(stream);
}

}  // namespace leat::tls
