#pragma once

#include <memory>
#include <optional>

#include <leat/http/client_options.hpp>

#include "connector.hpp"
#include "gzip.hpp"
#include "pool.hpp"

namespace leat::http::detail {

/// What the copies of a client share, with their requests and streamed responses.
class ClientCore {
 public:
  explicit ClientCore(ClientOptions given)
      : options(std::move(given)),
        connector(options),
        pool(options.max_connections, options.max_idle, options.idle_time) {}
  ClientCore(const ClientCore&) = delete;
  ClientCore& operator=(const ClientCore&) = delete;
  ~ClientCore() {
    // What a dialer's streams refer to may be destroyed next.
    if (options.dial) pool.close_and_wait();
  }

  const ClientOptions options;
  Connector connector;
  ConnectionPool pool;
};

bool is_idempotent(std::string_view method) noexcept;

/// One request and its response, from finding a connection to giving it back. It follows no
/// redirect.
class Transfer final : public BodySource {
 public:
  Transfer(std::shared_ptr<ClientCore> core, Outgoing request)
      : core_(std::move(core)), request_(std::move(request)) {}

  [[nodiscard]] Outgoing& request() noexcept { return request_; }

  /// Sends the request. It is repeated if the server refuses its stream, and once if that is safe
  /// and its connection proves stale.
  Task<ResponseHead> send();
  /// If the body is in gzip, has the reads undo that, and changes `head` to match.
  void undo_gzip(ResponseHead& head);

  /// The connection goes back to the pool at the end of the body.
  Task<std::string_view> read_some() override;
  [[nodiscard]] const Headers& trailers() const noexcept override { return trailers_; }
  /// Reads a small body for nothing, which saves its connection, and abandons any other.
  Task<> skip_body(const ResponseHead& head);
  AnyStream take_stream() { return exchange_->take_stream(); }

 private:
  /// These give false if the caller is to open a connection.
  Task<bool> share_connection(bool may_repeat);
  Task<bool> reuse_connection(bool may_repeat);
  Task<std::string_view> read_raw();
  Task<std::string_view> read_decompressed();
  void release_connection() noexcept;

  std::shared_ptr<ClientCore> core_;
  Outgoing request_;
  std::optional<ConnectionPool::Lease> lease_;
  std::unique_ptr<ClientExchange> exchange_;
  std::unique_ptr<Decompressor> decompressor_;
  std::uint64_t raw_size_ = 0;
  Headers trailers_;
};

}  // namespace leat::http::detail
