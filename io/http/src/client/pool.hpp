#pragma once

// Invariants:
// - Each request holds one of its origin's permits, and a connection is opened only by a request
//   that has found none with room. If those with room are for other loops, an idle one makes way.
//   So an origin has no more connections than permits.
// - A connection is in its origin's `with_room` if it can take another request. One that carries
//   several at once stays there while it is in use.
// - While a connection that may carry several is being opened, the other requests of its loop wait
//   for it.
// - No connection is destroyed under the lock.

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <leat/runtime/event.hpp>
#include <leat/runtime/semaphore.hpp>

#include "connection.hpp"

namespace leat::http::detail {

/// The connections of one client. Safe from any loop.
class ConnectionPool {
  struct Entry;
  struct Opening;
  struct Origin;
  using Origins = std::map<std::string, Origin, std::less<>>;

 public:
  /// The right to make one request of an origin, and the connection for it. It must not outlive the
  /// pool.
  class Lease {
   public:
    Lease(ConnectionPool& pool, std::string origin);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    /// Await this first, and give the result to `admit`.
    Semaphore::Acquire await_turn() noexcept;
    void admit(Semaphore::Permit permit) noexcept { permit_ = std::move(permit); }

    /// Takes the connection that was used last, and gives how long it was idle. Empty if there is
    /// none.
    std::optional<Duration> reuse();
    /// For when there is none, and a new one may multiplex. If another request is opening one, this
    /// waits, and gives true if that can be shared. With false, the caller is to open one.
    Task<bool> await_opening();
    /// Adds a new connection to the pool, and takes it.
    void use(std::unique_ptr<ClientConnection> connection);
    /// Gives the connection back. With `Fate::dropped`, no later request gets it.
    enum class Fate : bool { dropped, kept };
    void put_back(Fate fate) noexcept;

    [[nodiscard]] ClientConnection& connection() const noexcept;

   private:
    /// Needs the lock.
    void end_opening() noexcept;

    ConnectionPool& pool_;
    Origins::iterator origin_;
    Semaphore::Permit permit_;
    std::shared_ptr<Entry> entry_;
    /// There while others may wait for this request's connection.
    std::shared_ptr<Opening> opening_;
  };

  ConnectionPool(std::size_t max_connections, std::size_t max_idle, Duration idle_time) noexcept
      : max_connections_(max_connections), max_idle_(max_idle), idle_time_(idle_time) {}

  /// Once there are no leases: closes the connections, and waits for those of other threads.
  void close_and_wait() noexcept;

 private:
  using Entries = std::vector<std::shared_ptr<Entry>>;

  struct Entry {
    std::unique_ptr<ClientConnection> connection;
    std::size_t users = 0;
    TimePoint idle_since{};
    bool is_listed = false;
    bool is_dropped = false;
  };

  /// Only its own thread touches it.
  struct Opening {
    Event ended;
    bool can_be_shared = false;
  };

  struct Origin {
    explicit Origin(std::size_t count) noexcept : permits(count, "an HTTP connection") {}

    Semaphore permits;
    /// The one that was used last is at the back.
    Entries with_room;
    std::size_t leases = 0;
    std::map<std::thread::id, std::shared_ptr<Opening>> openings;
    /// Whether the last opening gave a connection that cannot be shared. Then nobody waits.
    bool takes_one_at_a_time = false;
  };

  // These need the lock.
  static void update_listing(Origin& origin, const std::shared_ptr<Entry>& entry) noexcept;
  /// The last that a request on this loop can use, or null. Moves to `spent` those that are of no
  /// more use and, if there is none, one that must make way.
  std::shared_ptr<Entry> find_room(Origin& origin, Entries& spent);
  /// Takes out the connections that have been idle since `time` or longer.
  Entries take_idle(TimePoint time);
  [[nodiscard]] TimePoint oldest_idle_time() const noexcept;

  const std::size_t max_connections_;
  const std::size_t max_idle_;
  const Duration idle_time_;

  std::mutex mutex_;
  Origins origins_;
  std::size_t idle_count_ = 0;
  TimePoint last_sweep_{};
};

}  // namespace leat::http::detail
