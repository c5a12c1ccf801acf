#include <leat/io/tcp.hpp>
#include <leat/tls/client.hpp>

#include "session.hpp"

namespace leat::tls {
namespace {

/// Of an address that has been found well formed, which may have blanks in front.
std::string_view host_of(std::string_view host_and_port) noexcept {
  const std::string_view host = host_and_port.substr(0, host_and_port.rfind(':'));
  return host.substr(host.find_first_not_of(" \t\r\n"));
}

Task<Result<Stream>> connect_and_handshake(Client client, std::string host_and_port) {
  Result<TcpStream> socket = co_await attempt(TcpStream::connect(host_and_port));
  if (!socket) co_return socket.failure();
  co_return co_await attempt(client.handshake(*std::move(socket), host_of(host_and_port)));
}

}  // namespace

Client::Client(const ClientOptions& options)
    : context_(std::make_shared<detail::tls::Context>(options)) {}

detail::Fallible<Stream> Client::connect(std::string_view host_and_port) const {
  return detail::Fallible(connect_and_handshake(*this, std::string(host_and_port)));
}

detail::Fallible<Stream> Client::start(AnyStream transport, std::string_view host,
                                       const std::vector<std::string>* alpn) const {
  using detail::tls::Session;
  auto session = std::make_shared<Session>(context_, std::move(transport), std::string(host));
  if (alpn != nullptr) session->offer_alpn(*alpn);
  return detail::Fallible(Session::handshake(std::move(session)));
}

}  // namespace leat::tls
