#pragma once

// It carries one request at a time. From the first byte of a request to the last of its response it
// counts as spoilt, so whatever cuts a request short also keeps the connection from being reused.

#include <memory>
#include <optional>
#include <string>

#include "client/connection.hpp"
#include "wire.hpp"

namespace leat::http::detail::http1 {

class Connection final : public ClientConnection {
 public:
  /// With a `proxy`, the stream leads to that, and requests name whole URLs.
  explicit Connection(AnyStream stream, const std::optional<Url>& proxy = {});

  [[nodiscard]] std::size_t capacity() const noexcept override { return is_reusable_ ? 1 : 0; }
  Task<bool> is_stale() override;
  std::unique_ptr<ClientExchange> begin(const Outgoing& request) override;

 private:
  class Exchange;

  AnyStream stream_;
  Wire wire_{stream_, Duration::max()};
  bool is_to_proxy_;
  std::string proxy_credentials_;
  bool is_reusable_ = true;
};

}  // namespace leat::http::detail::http1
