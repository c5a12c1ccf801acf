#pragma once

#include <type_traits>

#include <leat/runtime/shield.hpp>

#include "connection_source.hpp"

namespace leat::detail::postgres {

/// Runs `work(connection)`, which gives a task, on a connection from `source`. If that is cut
/// short, it waits a little for the server to stop.
template <class Work, class T = typename std::invoke_result_t<Work&, Connection&>::value_type>
Task<T> with_connection(ConnectionSource& source, Work work) {
  Lease lease = co_await source.acquire();
  const auto checked_work = [&]() -> Task<T> {
    T result = co_await work(*lease);
    if (lease->in_transaction() != source.is_transaction()) {
      misuse("BEGIN, COMMIT and ROLLBACK are left to Client::transaction");
    }
    co_return result;
  };
  co_return co_await finally(checked_work(), lease.release());
}

}  // namespace leat::detail::postgres
