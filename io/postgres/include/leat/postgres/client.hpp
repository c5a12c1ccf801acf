#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <leat/postgres/listener.hpp>
#include <leat/postgres/queries.hpp>
#include <leat/postgres/transaction.hpp>
#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/bound.hpp>
#include <leat/runtime/detail/slot.hpp>

namespace leat::detail::postgres {

class ConnectionPool;
using leat::postgres::Transaction;
using leat::postgres::TransactionOptions;

Task<> run_transaction(SourcePtr pool, TransactionOptions options,
                       std::function<Task<>(Transaction&)> body);

template <class Body, class T = typename Awaited<std::invoke_result_t<Body&, Transaction&>>::type>
Task<T> run_transaction_with(SourcePtr pool, TransactionOptions options, Body body) {
  Slot<T> result;
  const auto store_result = [&](Transaction& transaction) -> Task<> {
    if constexpr (std::is_void_v<T>) {
      co_await call_in_task<T>(body, transaction);
    } else {
      result.put(co_await call_in_task<T>(body, transaction));
    }
  };
  co_await run_transaction(std::move(pool), options, store_result);
  co_return result.take();
}

struct ClosePool {
  void operator()(ConnectionPool* pool) const noexcept;
  /// Threads that connect or clean up share the pool, and may outlast the client.
  std::shared_ptr<ConnectionPool> share;
};

}  // namespace leat::detail::postgres

namespace leat::postgres {

/// The limits of a `Client`. All else about its connections is in the connection string.
struct Options {
  /// The most connections that are open at once, apart from those of listeners. Further calls wait,
  /// in order. A connection whose caller was cancelled counts until the server has stopped.
  std::size_t connections = 10;
  /// The most statements that each connection keeps prepared. Past that, it drops the least
  /// recently used. Use 0 behind a proxy that hands each transaction to another server process.
  std::size_t max_prepared = 256;
  /// How long a call waits without a sign of progress before it is taken for a deadlock.
  ///
  /// A call that waits for a connection fails with `leat::Errc::misuse` if all of them are held, by
  /// transactions, streams or COPYs, and none has been used for this long. A statement that the
  /// server is still working on counts as use.
  ///
  /// A call on the `Client` from inside the body of its transaction, or from a stage's handler
  /// that has no batch and that the body calls, may be what the other connections are waiting for.
  /// So it fails in the same way if no connection has come free for this long, and with
  /// `Errc::lock_not_available` if it waits this long for a lock in the server.
  Duration max_stall = std::chrono::seconds(30);
};

/// A pool of connections, which are made when they are needed, and again after they have been lost.
/// It is safe from any loop, and needs no task of its own. Its statements are those of `Queries`.
///
/// No call gets a connection that has another's reply, transaction, LISTEN or SET left on it. An
/// idle connection is checked before it is used, with a round trip if it has been idle for a
/// second. Temporary tables, session-level advisory locks and the effects of `set_config` do stay
/// with their connection, so use the forms of those that end with the transaction.
///
/// A call fails with `Errc::unavailable`, or with the server's refusal, if no connection can be
/// made. If the server has no room for another one while the pool has some, the call waits for
/// those. The client calls `leat::note_overload` if the server cannot be reached, is starting or
/// stopping, or is out of connections, memory or disk.
///
/// Destroying it fails the calls that wait for a connection with `leat::Errc::closed`.
class Client : public Queries {
 public:
  /// Takes libpq's connection string, as "host=... dbname=..." or "postgresql://...". What that
  /// leaves out comes from `PGHOST` and the like. It does not connect yet. Connecting runs on a
  /// thread, and each host gets 10 s unless the string sets `connect_timeout`.
  /// Fails with `leat::Errc::misuse` for a malformed string, or options that cannot work.
  explicit Client(std::string_view connection_string, Options options = {});

  /// Runs `body(transaction)` between BEGIN and COMMIT, and gives its result. If the body throws or
  /// is cancelled, the transaction is rolled back. If the body returns though a statement has
  /// failed, and has not rolled back to a savepoint, this fails with `Errc::in_failed_transaction`.
  /// If the reply to COMMIT is lost, it fails with `Errc::outcome_unknown`.
  ///
  /// A call on this client from the body is outside the transaction, and needs a second connection.
  /// If every connection is held by a body that waits for one, the last to ask fails at once with
  /// `leat::Errc::misuse`.
  ///
  /// Cancellation: once the body has returned, the COMMIT is awaited and its outcome delivered. So
  /// a transaction that has timed out has not committed.
  template <class Body>
  auto transaction(const TransactionOptions& options, Body body) {
    static_assert(std::is_invocable_v<Body&, Transaction&>,
                  "transaction takes a function: write "
                  "[&](leat::postgres::Transaction& t) -> leat::Task<> { ... }");
    return detail::postgres::run_transaction_with(source(), options, std::move(body));
  }

  /// The same, with the default options.
  template <class Body>
  auto transaction(Body body) {
    return transaction({}, std::move(body));
  }

  /// Gives a listener that gets what is sent to `channels` from now on, on a connection of its own.
  /// A name keeps its case, as it does in `pg_notify`. Fails as a statement does if it cannot
  /// connect.
  ///
  /// Cancellation: nothing is left listening.
  Task<Listener> listen(std::vector<std::string> channels);

  /// The same, for channels that are named one by one.
  template <class... More>
  Task<Listener> listen(std::string_view channel, const More&... more) {
    return listen(std::vector<std::string>{std::string(channel), std::string(more)...});
  }

 private:
  explicit Client(std::shared_ptr<detail::postgres::ConnectionPool> pool);

  std::unique_ptr<detail::postgres::ConnectionPool, detail::postgres::ClosePool> pool_;
};

}  // namespace leat::postgres
