#pragma once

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
#include <leat/runtime/detail/bound.hpp>
#include <leat/runtime/detail/slot.hpp>

namespace leat::detail::postgres {

class ConnectionPool;
using leat::postgres::Transaction;
using leat::postgres::TransactionOptions;

Task<> run_transaction(LenderPtr pool, TransactionOptions options,
                       std::function<Task<>(Transaction&)> body);

template <class Body, class T = typename Awaited<std::invoke_result_t<Body&, Transaction&>>::type>
Task<T> run_transaction_with(LenderPtr pool, TransactionOptions options, Body body) {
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

struct Options {
  /// The most connections that are open at once. Calls past that wait, in order.
  std::size_t connections = 10;
  /// The most statements that each connection keeps prepared. Use 0 behind a proxy that hands each
  /// transaction to another server process.
  std::size_t max_prepared = 256;
};

/// A pool of connections, which are made when they are needed, and again after they have been lost.
/// It is safe from any loop, and needs no task of its own.
class Client : public Queries {
 public:
  /// Takes libpq's connection string, as "host=... dbname=..." or "postgresql://...". What that
  /// leaves out comes from `PGHOST` and the like. Fails with `leat::Errc::misuse` if it is
  /// malformed.
  explicit Client(std::string_view connection_string, Options options = {});

  /// Runs `body(transaction)` between BEGIN and COMMIT, and gives its result. If the body throws or
  /// is cancelled, the transaction is rolled back. If the body returns though a statement has
  /// failed, this fails with `Errc::in_failed_transaction`.
  ///
  /// If the reply to COMMIT is lost, this fails with `Errc::outcome_unknown`.
  /// Cancellation: once the body has returned, the COMMIT is awaited and its outcome delivered.
  template <class Body>
  auto transaction(const TransactionOptions& options, Body body) {
    static_assert(std::is_invocable_v<Body&, Transaction&>,
                  "transaction takes a function: write "
                  "[&](leat::postgres::Transaction& t) -> leat::Task<> { ... }");
    return detail::postgres::run_transaction_with(lender(), options, std::move(body));
  }

  template <class Body>
  auto transaction(Body body) {
    return transaction({}, std::move(body));
  }

  /// Gives a listener that gets what is sent from now on. A name is taken exactly as it is written,
  /// as by `pg_notify`.
  Task<Listener> listen(std::vector<std::string> channels);

  template <class... More>
  Task<Listener> listen(std::string_view channel, const More&... more) {
    return listen(std::vector<std::string>{std::string(channel), std::string(more)...});
  }

 private:
  explicit Client(std::shared_ptr<detail::postgres::ConnectionPool> pool);

  std::unique_ptr<detail::postgres::ConnectionPool, detail::postgres::ClosePool> pool_;
};

}  // namespace leat::postgres
