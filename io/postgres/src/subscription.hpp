#pragma once

#include <string>
#include <utility>
#include <vector>

#include <leat/postgres/listener.hpp>

#include "lender.hpp"

namespace leat::detail::postgres {

/// What a `Listener` holds.
class Subscription {
 public:
  Subscription(LenderPtr pool, std::vector<std::string> channels) noexcept
      : pool_(std::move(pool)), channels_(std::move(channels)) {}

  /// Takes a connection from the pool, and listens on it.
  Task<> listen();
  Task<leat::postgres::Notification> receive();

 private:
  Task<> listen_once_server_is_back();

  LenderPtr pool_;
  std::vector<std::string> channels_;
  /// Empty from a loss until it listens again.
  Lease lease_;
  std::string cause_of_loss_;
  bool receiving_ = false;
};

}  // namespace leat::detail::postgres
