#pragma once

// Whoever holds a permit finds an idle connection or may make one. A permit stays with its
// connection while that is being made, used, recovered or closed, even if the caller has long gone.
// So the server never has more of them than there are permits.

#include <atomic>
#include <cstddef>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <leat/postgres/client.hpp>
#include <leat/runtime/promise.hpp>
#include <leat/runtime/semaphore.hpp>

#include "connection_source.hpp"

namespace leat::detail::postgres {

class ConnectionPool final : public ConnectionSource {
 public:
  ConnectionPool(std::string_view connection_string, leat::postgres::Options options);

  Task<Lease> acquire() override;
  Stopped take_back(ConnectionPtr connection) noexcept override;
  [[nodiscard]] bool is_transaction() const noexcept override { return false; }

  /// A new pool of one connection to the same server.
  [[nodiscard]] std::shared_ptr<ConnectionPool> make_pool_of_one() const;

  /// Closes the idle connections now, and the others as they come back.
  void close() noexcept;

 private:
  struct Idle {
    ConnectionPtr connection;
    TimePoint since;
  };

  Task<Lease> find_connection();
  Task<Semaphore::Permit> wait_for_permit();
  std::optional<Idle> take_idle() noexcept;
  Task<bool> is_usable(Connection& connection, Duration idle_time);
  void close_idle() noexcept;

  Task<Lease> connect(Semaphore::Permit permit);
  void connect_in_background(const Promise<Lease>& promise) noexcept;
  /// Whether the server has refused for lack of room, while others in the pool are connected.
  bool has_reached_server_limit(std::error_code code) const noexcept;
  void repeat_timeout_since(std::size_t timeouts_before);

  /// These two release the connection's permit.
  void put_idle(ConnectionPtr connection) noexcept;
  void discard(ConnectionPtr connection) noexcept;

  std::shared_ptr<ConnectionPool> share() {
    return std::static_pointer_cast<ConnectionPool>(shared_from_this());
  }

  const std::string connection_string_;
  const std::size_t max_prepared_;
  Semaphore permits_;
  DeadlockDetector deadlocks_;
  std::stop_source closing_;
  std::atomic<std::size_t> open_ = 0;
  /// How many attempts to connect have timed out.
  std::atomic<std::size_t> timeouts_ = 0;

  std::mutex mutex_;
  std::vector<Idle> idle_;
  std::optional<PgError> last_timeout_;
};

}  // namespace leat::detail::postgres
