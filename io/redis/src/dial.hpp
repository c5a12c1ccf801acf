#pragma once

#include <memory>

#include "connection.hpp"

namespace leat::detail::redis {

/// One attempt, within `options.timeout`, at a connection that is logged in and ready for commands.
/// A failure that may pass is `unavailable`. Cancellation: the attempt is dropped.
Task<Result<std::unique_ptr<Connection>>> dial(const Options& options);

}  // namespace leat::detail::redis
