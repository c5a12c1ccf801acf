#include "connection_pool.hpp"

#include <condition_variable>
#include <utility>

#include <leat/runtime/attempt.hpp>
#include <leat/runtime/overloaded.hpp>
#include <leat/runtime/simulate.hpp>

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
      permits_(options.connections, "a connection to PostgreSQL") {
  if (options.connections == 0) misuse("a client needs at least one connection");
}

Task<Lease> ConnectionPool::acquire() {
  std::optional<TimePoint> first_refusal;
  while (true) {
    const std::size_t timeouts_before = timeouts_;
    Result<Semaphore::Permit> permit = co_await attempt(permits_.acquire());
    if (!permit) fail(leat::Errc::closed, "postgres: the client has been destroyed");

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
  if (connection.is_quiet() && connection.needs_tidying()) {
    const Result<> tidied = co_await attempt(connection.tidy());
    if (!tidied) connection.spoil();
  }
  co_return connection.is_idle();
}

/// Otherwise each of a long queue of callers would wait for a timeout of its own.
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
  co_await lease->tidy();
  co_return lease;
}

void ConnectionPool::connect_in_background(const Promise<Lease>& promise) noexcept {
  std::error_code code;
  try {
    auto connection =
        std::make_shared<Connection>(dial(connection_string_, closing_.get_token()), max_prepared_);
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

Settled ConnectionPool::take_back(ConnectionPtr connection) noexcept {
  if (connection->is_idle() && !connection->is_listening()) {
    put_idle(std::move(connection));
    return nullptr;
  }
  if (PQstatus(connection->raw()) == CONNECTION_OK) {
    try {
      const auto settled = std::make_shared<Event>();
      const auto held = std::make_shared<ConnectionPtr>(std::move(connection));
      run_in_background([pool = share(), held, settled] {
        if (recover(**held)) {
          pool->put_idle(std::move(*held));
        } else {
          pool->discard(std::move(*held));
        }
        settled->set();
      });
      return settled;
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
