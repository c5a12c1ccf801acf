#pragma once

#include <memory>

#include <leat/http/client_options.hpp>

#include "connection.hpp"
#include "proxies.hpp"

namespace leat::http::detail {

/// Opens connections: through any proxy, with any TLS, and with the codec that fits.
class Connector {
 public:
  /// Borrows `options`.
  explicit Connector(const ClientOptions& options);
  Connector(const Connector&) = delete;
  Connector& operator=(const Connector&) = delete;
  ~Connector();

  /// One to the origin of `request`. Safe from any loop.
  Task<std::unique_ptr<ClientConnection>> connect(const Outgoing& request);
  /// Those that a connection for it may turn out to speak.
  [[nodiscard]] Versions versions_for(const Outgoing& request) const noexcept;

 private:
  class Tls;

  Task<std::unique_ptr<ClientConnection>> open(const Outgoing& request,
                                               const std::optional<Url>& proxy);
  Task<AnyStream> dial(const Url& peer);

  const ClientOptions& options_;
  Proxies proxies_;
  std::unique_ptr<Tls> tls_;
};

}  // namespace leat::http::detail
