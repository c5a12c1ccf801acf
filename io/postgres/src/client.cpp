#include <leat/postgres/client.hpp>
#include <leat/runtime/attempt.hpp>
#include <leat/runtime/retry_options.hpp>
#include <leat/runtime/shield.hpp>
#include <leat/runtime/sleep.hpp>

#include "connection_pool.hpp"
#include "open_transaction.hpp"
#include "subscription.hpp"

namespace leat::detail::postgres {
namespace {

using TransactionBody = std::function<Task<>(Transaction&)>;

Task<> run_transaction_once(ConnectionSource& pool, const TransactionOptions& options,
                            const TransactionBody& body) {
  const std::shared_ptr<OpenTransaction> open = co_await OpenTransaction::begin(pool, options);
  Transaction transaction(open);
  const auto run_and_commit = [&]() -> Task<> {
    co_await open->run_body(body(transaction));
    co_await shield(open->commit());
  };
  co_await finally(run_and_commit(), open->roll_back());
}

Task<leat::postgres::Listener> subscribe(std::shared_ptr<ConnectionPool> pool,
                                         std::vector<std::string> channels) {
  auto subscription = std::make_unique<Subscription>(std::move(pool), std::move(channels));
  co_await subscription->listen();
  co_return leat::postgres::Listener(std::move(subscription));
}

}  // namespace

Task<> run_transaction(SourcePtr pool, TransactionOptions options, TransactionBody body) {
  constexpr RetryOptions pauses{.backoff = std::chrono::milliseconds(1),
                                .max_backoff = std::chrono::milliseconds(100)};
  if (options.attempts == 0) misuse("a transaction needs at least 1 attempt");
  for (std::size_t attempts = 1;; ++attempts) {
    const Result<> result = co_await attempt(run_transaction_once(*pool, options, body));
    if (result) co_return;
    const std::error_code code = result.error();
    const bool is_conflict =
        code == PgErrc::serialization_failure || code == PgErrc::deadlock_detected;
    if (!is_conflict || attempts == options.attempts) result.failure().raise();
    co_await sleep(retry_pause(pauses, attempts));
  }
}

void ClosePool::operator()(ConnectionPool* pool) const noexcept {
  pool->close();
}

}  // namespace leat::detail::postgres

namespace leat::postgres {

Client::Client(std::string_view connection_string, Options options)
    : Client(std::make_shared<detail::postgres::ConnectionPool>(connection_string, options)) {}

Client::Client(std::shared_ptr<detail::postgres::ConnectionPool> pool)
    : Queries(pool), pool_(pool.get(), {pool}) {}

Task<Listener> Client::listen(std::vector<std::string> channels) {
  // A listener never gives its connection back, so it must not take one that others wait for.
  const auto& pool = static_cast<const detail::postgres::ConnectionPool&>(*source());
  return detail::postgres::subscribe(pool.make_pool_of_one(), std::move(channels));
}

}  // namespace leat::postgres
