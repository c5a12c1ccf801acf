#include "open_transaction.hpp"

#include <string>

#include <leat/runtime/attempt.hpp>

namespace leat::detail::postgres {
namespace {

std::string begin_statement(const leat::postgres::TransactionOptions& options) {
  using enum leat::postgres::Isolation;
  std::string sql = "begin";
  if (options.isolation == read_committed) sql += " isolation level read committed";
  if (options.isolation == repeatable_read) sql += " isolation level repeatable read";
  if (options.isolation == serializable) sql += " isolation level serializable";
  if (options.read_only) sql += " read only";
  return sql;
}

}  // namespace

Task<std::shared_ptr<OpenTransaction>> OpenTransaction::begin(
    ConnectionSource& pool, leat::postgres::TransactionOptions options) {
  const std::string sql = begin_statement(options);
  for (bool is_repeat = false;; is_repeat = true) {
    Lease lease = co_await pool.acquire();
    const Result<std::uint64_t> begun = co_await attempt(lease->run_script(sql));
    if (begun) co_return std::make_shared<OpenTransaction>(std::move(lease));
    // Nothing has been done yet, so another connection will do as well.
    if (is_repeat || begun.error() != PgErrc::lost) begun.failure().raise();
  }
}

Task<> OpenTransaction::run_body(Task<> body) {
  holder_ = std::make_shared<DeadlockDetector::Holder>(lease_->deadlocks());
  return holder_->run(std::move(body));
}

void OpenTransaction::check_open() const {
  switch (state_) {
    case State::open:
      return;
    case State::cut_short:
      throw PgError(PgErrc::in_failed_transaction,
                    "the transaction was rolled back, since a statement in it was cut short");
    case State::lost:
      throw PgError(PgErrc::lost, "the transaction was rolled back, since its connection was lost");
    case State::ended:
      misuse("the transaction has ended");
  }
}

Task<Lease> OpenTransaction::acquire() {
  check_open();
  // The task that runs the COPY may well be this one, which would wait for itself.
  if (lease_->is_copying()) misuse("a transaction can run no other statement during a COPY");
  Semaphore::Permit turn = co_await turn_.acquire();
  check_open();
  turn.forget();
  co_return Lease(shared_from_this(), lease_.connection());
}

Stopped OpenTransaction::take_back(ConnectionPtr connection) noexcept {
  if (state_ == State::open && !connection->in_transaction()) {
    state_ = connection->is_quiet()    ? State::ended
             : connection->is_broken() ? State::lost
                                       : State::cut_short;
  }
  connection.reset();
  Stopped stopped;
  if (state_ != State::open && lease_) {
    if (holder_) holder_->note_released();
    stopped = lease_.give_back();
  }
  turn_.release();
  return stopped;
}

Task<> OpenTransaction::commit() {
  check_open();
  if (turn_.available() == 0) misuse("a transaction's body has returned during a statement");
  Connection& connection = *lease_;
  // The server would answer COMMIT by rolling back, and call that a success.
  if (PQtransactionStatus(connection.raw()) == PQTRANS_INERROR) {
    throw PgError(PgErrc::in_failed_transaction,
                  "the transaction was rolled back, since a statement in it failed: " +
                      connection.last_failure());
  }
  if (!connection.is_alive()) connection.raise_lost();
  const Result<std::uint64_t> committed = co_await attempt(connection.run_script("commit"));
  if (committed.error() == PgErrc::lost) {
    throw PgError(
        PgErrc::outcome_unknown,
        "the outcome of the transaction is unknown, since the reply to COMMIT was lost: " +
            connection.cause_of_loss());
  }
  state_ = State::ended;
  lease_.give_back();
  if (!committed) committed.failure().raise();
}

Task<> OpenTransaction::roll_back() {
  state_ = State::ended;
  // A generator that has outlived the body gives the connection back when it is destroyed.
  if (!lease_ || turn_.available() == 0) co_return;
  // This is quicker than the pool's thread, which takes over if it does not work.
  if (lease_->in_transaction()) {
    co_await timeout(clean_up_grace, attempt(lease_->run_script("rollback")));
  }
  lease_.give_back();
}

}  // namespace leat::detail::postgres
