#include "client_connection.hpp"

#include "client_session.hpp"
#include "client_stream.hpp"

namespace leat::http::detail::http2 {

Task<std::unique_ptr<ClientConnection>> Connection::open(AnyStream stream,
                                                         const ClientOptions& options,
                                                         const Outgoing& request) {
  auto connection = std::make_unique<Connection>(std::move(stream), options);
  const bool was_greeted = co_await connection->session_->await_settings();
  if (!was_greeted) connection->session_->throw_lost(request);
  co_return connection;
}

Connection::Connection(AnyStream stream, const ClientOptions& options)
    : session_(std::make_shared<ClientSession>(std::move(stream), options)) {
  reader_.start(session_->run(), session_);
}

std::size_t Connection::capacity() const noexcept {
  return reader_.has_ended() ? 0 : session_->capacity();
}

std::unique_ptr<ClientExchange> Connection::begin(const Outgoing& request) {
  return std::make_unique<ClientStream>(*session_, request);
}

}  // namespace leat::http::detail::http2
