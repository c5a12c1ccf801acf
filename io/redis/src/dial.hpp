#pragma once

#include <memory>

#include "connection.hpp"

namespace leat::detail::redis {

struct DialResult {
  /// If there is a failure too, a script has kept the server from selecting the database. The
  /// connection is then good only for ending that script.
  std::unique_ptr<Connection> connection{};
  /// One that may pass is `unavailable`.
  Error failure{};
  bool overloaded = false;
  /// The reply to CLUSTER SLOTS, or nil if the server is in no cluster.
  Reply slots{};
};

/// One attempt, within `options.timeout`, at a connection that is logged in and ready for commands.
/// Cancellation: the attempt is dropped.
Task<DialResult> dial(const Options& options);

/// Whether the options say how to reach other servers than the first, as a cluster needs.
bool can_reach_others(const Options& options) noexcept;

}  // namespace leat::detail::redis
