#pragma once

#include "connection.hpp"

namespace leat::detail::postgres {

/// Takes a connection in any state. Stops what the server is doing for it, discards the replies,
/// and rolls back. It blocks meanwhile, for at most 10 s.
///
/// True if the connection is then idle. Otherwise it must be closed, and its process in the server
/// has ended already, unless time ran out.
bool recover(Connection& connection) noexcept;

}  // namespace leat::detail::postgres
