#include <utility>

#include <leat/websocket/socket.hpp>

#include "connection.hpp"

namespace leat::websocket {

Socket::Socket(std::shared_ptr<detail::Connection> connection) noexcept
    : connection_(std::move(connection)) {}

Socket& Socket::operator=(Socket&& other) noexcept {
  Socket replaced(std::move(other));
  std::swap(connection_, replaced.connection_);
  return *this;
}

Socket::~Socket() {
  if (connection_) connection_->abandon();
}

detail::Connection& Socket::connection() const {
  if (!connection_) leat::detail::fail(Errc::closed, "use a WebSocket that was moved from");
  return *connection_;
}

Task<std::optional<Message>> Socket::receive() {
  return connection().receive();
}

Task<> Socket::send(std::string_view text) {
  return connection().send(text, false);
}

Task<> Socket::send(const Message& message) {
  return connection().send(message.data, message.is_binary);
}

Task<> Socket::send_binary(Bytes bytes) {
  return connection().send({bytes.data(), bytes.size()}, true);
}

Task<> Socket::close(int code, std::string reason) {
  return connection().close({code, std::move(reason)});
}

Task<> Socket::wait_closed() {
  return connection().wait_closed();
}

const std::string& Socket::subprotocol() const {
  return connection().subprotocol();
}

const std::optional<Close>& Socket::peer_close() const {
  return connection().peer_close();
}

}  // namespace leat::websocket
