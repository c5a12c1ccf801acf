#include "connection_pool.hpp"

#include <condition_variable>
#include <utility>

#include <leat/runtime/attempt.hpp>
#include <leat/runtime/overloaded.hpp>
#include <leat/runtime/simulate.hpp>
#include <leat/runtime/when.hpp>

#include "background.hpp"
#include "dial.hpp"
#include "recovery.hpp"

namespace leat::detail::postgres {
namespace {

using namespace std::chrono_literals;

/// A host that has restarted, or a firewall that has forgotten a connection, says nothing until it
/// is spoken to. So a connection that has been idle this long must answer before it is lent.
constexpr Duration ping_after = 1s;
constexpr Duration ping_timeout = 5s;

/// Once the server has no room for more connections: for how long each refused permit is withheld,
/// and for how long a caller goes on hoping for one of the connections that there are.
constexpr Duration pause_at_server_limit = 1s;
constexpr Duration patience_at_server_limit = 10s;

void sleep_unless_stopped(Duration length, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, length, [] { return false; });
}

}  // namespace

ConnectionPool::ConnectionPool(std::string_view connection_string, leat::postgres::Options options)
    : connection_string_(checked_connection_string(connection_string)),
      max_prepared_(options.max_prepared),
      permits_(options.connections, "a connection to PostgreSQL"),
      deadlocks_(options.connections, options.max_stall) {
  if (options.connections == 0) misuse("a client needs at least one connection");
  if (options.max_stall <= Duration::zero()) misuse("max_stall must be above zero");
}

std::shared_ptr<ConnectionPool> ConnectionPool::make_pool_of_one() const {
  return std::make_shared<ConnectionPool>(connection_string_,
                                          leat::postgres::Options{.connections = 1});
}

Task<Lease> ConnectionPool::acquire() {
  Lease lease = co_await find_connection();
  // The server does not know that the caller's own transaction waits for this connection. So it
  // would let a statement wait for that transaction's locks for ever.
  if (deadlocks_.is_inside_transaction()) co_await lease->limit_lock_waits(deadlocks_.max_stall());
  co_return lease;
}

Task<Semaphore::Permit> ConnectionPool::wait_for_permit() {
  auto outcome = co_await attempt(when_any(permits_.acquire(), deadlocks_.watch()));
  if (outcome.error() == leat::Errc::closed) {
    fail(leat::Errc::closed, "postgres: the client has been destroyed");
  }
  co_return std::move(*std::get<0>(*outcome));
}

Task<Lease> ConnectionPool::find_connection() {
  std::optional<TimePoint> first_refusal;
  while (true) {
    const std::size_t timeouts_before = timeouts_;
    std::optional<Semaphore::Permit> permit = permits_.try_acquire();
    if (!permit) permit = co_await wait_for_permit();

    if (std::optional<Idle> idle = take_idle()) {
      permit->forget();
      Lease lease(shared_from_this(), std::move(idle->connection));
      if (co_await is_usable(*lease, now() - idle->since)) co_return lease;
      continue;
    }

    repeat_timeout_since(timeouts_before);
    Result<Lease> made = co_await attempt(connect(std::move(*permit)));
    if (is_overload(made.error())) note_overload();
    if (!first_refusal) first_refusal = now();
    if (!has_reached_server_limit(made.error()) ||
        now() - *first_refusal > patience_at_server_limit) {
      co_return *std::move(made);
    }
  }
}

auto ConnectionPool::take_idle() noexcept -> std::optional<Idle> {
  const std::lock_guard guard(mutex_);
  if (idle_.empty()) return std::nullopt;
  // The one that was used last is the least likely to have gone stale.
  Idle idle = std::move(idle_.back());
  idle_.pop_back();
  return idle;
}

Task<bool> ConnectionPool::is_usable(Connection& connection, Duration idle_time) {
  if (!connection.is_alive()) co_return false;
  if (idle_time >= ping_after) {
    const auto answer = co_await timeout(ping_timeout, attempt(connection.run_script("")));
    // The others have been idle for longer, and each would take as long to find out.
    if (answer.timed_out()) close_idle();
  }
  if (connection.is_quiet() && connection.needs_reset()) {
    const Result<> reset = co_await attempt(connection.reset_session());
    if (!reset) connection.mark_broken();
  }
  co_return connection.is_idle();
}

/// Fails if an attempt to connect has timed out while the caller was queued, and there is still no
/// connection. Otherwise each of a long queue of callers would wait for a timeout of its own.
void ConnectionPool::repeat_timeout_since(std::size_t timeouts_before) {
  if (timeouts_ == timeouts_before || open_ > 0) return;
  const std::lock_guard guard(mutex_);
  raise(*last_timeout_);
}

bool ConnectionPool::has_reached_server_limit(std::error_code code) const noexcept {
  return code == PgErrc::too_many_connections && open_ > 0;
}

Task<Lease> ConnectionPool::connect(Semaphore::Permit permit) {
  if (is_simulated()) misuse("simulate has no sockets to connect with");
  // If the caller is cancelled, the lease is destroyed with the promise, and so joins the pool.
  const Promise<Lease> promise;
  run_in_background([pool = share(), promise] { pool->connect_in_background(promise); });
  permit.forget();
  Lease lease = co_await promise.wait();
  co_await lease->reset_session();
  co_return lease;
}

void ConnectionPool::connect_in_background(const Promise<Lease>& promise) noexcept {
  std::error_code code;
  try {
    const DeadlockDetector::ServerWait waiting(deadlocks_);
    auto connection = std::make_shared<Connection>(dial(connection_string_, closing_.get_token()),
                                                   max_prepared_, deadlocks_);
    ++open_;
    promise.set_value(Lease(shared_from_this(), std::move(connection)));
    return;
  } catch (const DialTimedOut& error) {
    const std::lock_guard guard(mutex_);
    last_timeout_ = error;
    ++timeouts_;
    promise.set_exception(std::current_exception());
  } catch (const PgError& error) {
    code = error.code();
    promise.set_exception(std::current_exception());
  } catch (...) {
    promise.set_exception(std::current_exception());
  }
  if (has_reached_server_limit(code)) {
    sleep_unless_stopped(pause_at_server_limit, closing_.get_token());
  }
  permits_.release();
}

Stopped ConnectionPool::take_back(ConnectionPtr connection) noexcept {
  deadlocks_.note_return();
  if (connection->is_idle() && !connection->is_listening()) {
    put_idle(std::move(connection));
    return nullptr;
  }
  if (PQstatus(connection->raw()) == CONNECTION_OK) {
    try {
      const auto stopped = std::make_shared<Event>();
      const auto held = std::make_shared<ConnectionPtr>(std::move(connection));
      run_in_background([pool = share(), held, stopped] {
        if (recover(**held)) {
          pool->put_idle(std::move(*held));
        } else {
          pool->discard(std::move(*held));
        }
        stopped->set();
      });
      return stopped;
    } catch (const std::exception&) {
      // Closing it rolls back too, and needs neither a thread nor memory.
    }
  }
  discard(std::move(connection));
  return nullptr;
}

void ConnectionPool::put_idle(ConnectionPtr connection) noexcept {
  try {
    const std::lock_guard guard(mutex_);
    if (!closing_.stop_requested()) idle_.emplace_back() = {std::move(connection), now()};
  } catch (const std::bad_alloc&) {
    // It is closed instead.
  }
  if (connection) return discard(std::move(connection));
  permits_.release();
}

void ConnectionPool::discard(ConnectionPtr connection) noexcept {
  connection.reset();
  --open_;
  permits_.release();
}

void ConnectionPool::close_idle() noexcept {
  const std::lock_guard guard(mutex_);
  open_ -= idle_.size();
  idle_.clear();
}

void ConnectionPool::close() noexcept {
  closing_.request_stop();
  permits_.close();
  close_idle();
}

}  // namespace leat::detail::postgres
