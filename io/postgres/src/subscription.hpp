#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <leat/postgres/listener.hpp>

#include "connection_pool.hpp"

namespace leat::detail::postgres {

/// What a `Listener` holds.
class Subscription {
 public:
  /// Nobody else may use `pool`.
  Subscription(std::shared_ptr<ConnectionPool> pool, std::vector<std::string> channels) noexcept
      : pool_(std::move(pool)), channels_(std::move(channels)) {}
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  ~Subscription() { pool_->close(); }

  /// Takes a connection from the pool, and listens on it.
  Task<> listen();
  Task<leat::postgres::Notification> receive();

 private:
  Task<> listen_once_server_is_back();

  std::shared_ptr<ConnectionPool> pool_;
  std::vector<std::string> channels_;
  /// Empty from a loss until it listens again.
  Lease lease_;
  std::string cause_of_loss_;
  bool receiving_ = false;
};

}  // namespace leat::detail::postgres
