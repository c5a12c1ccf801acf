#include <mutex>

#include <leat/tls/server.hpp>

#include "session.hpp"

namespace leat::detail::tls {

/// The context that a server's next handshake will use. Safe from any thread.
class CurrentContext {
 public:
  explicit CurrentContext(std::shared_ptr<const Context> context) noexcept
      : context_(std::move(context)) {}

  [[nodiscard]] std::shared_ptr<const Context> get() const {
    const std::lock_guard guard(mutex_);
    return context_;
  }

  void replace(std::shared_ptr<const Context> context) {
    const std::lock_guard guard(mutex_);
    context_.swap(context);
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Context> context_;
};

}  // namespace leat::detail::tls

namespace leat::tls {
namespace {

using detail::tls::CurrentContext;

Task<Result<Stream>> answer(const CurrentContext& context, AnyStream transport) {
  using detail::tls::Session;
  return Session::handshake(std::make_shared<Session>(context.get(), std::move(transport)));
}

/// Health checks and browsers open connections that they never use.
bool means_client_left(std::error_code code) noexcept {
  return code == leat::Errc::truncated || code == std::errc::connection_reset ||
         code == std::errc::broken_pipe;
}

}  // namespace

Server::Server(const ServerOptions& options)
    : context_(std::make_shared<CurrentContext>(std::make_shared<detail::tls::Context>(options))) {}

Server::Server(const Server& other)
    : context_(std::make_shared<CurrentContext>(other.context_->get())) {}

Server& Server::operator=(const Server& other) {
  if (this != &other) context_->replace(other.context_->get());
  return *this;
}

detail::Fallible<Stream> Server::start(AnyStream transport) const {
  return detail::Fallible(answer(*context_, std::move(transport)));
}

Task<std::optional<Stream>> Server::admit(const CurrentContext& context, AnyStream transport) {
  Result<Stream> stream = co_await answer(context, std::move(transport));
  if (means_client_left(stream.error())) co_return std::nullopt;
  co_return *std::move(stream);
}

}  // namespace leat::tls
