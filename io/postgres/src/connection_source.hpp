#pragma once

#include <memory>
#include <utility>

#include <leat/postgres/queries.hpp>
#include <leat/runtime/event.hpp>
#include <leat/runtime/timeout.hpp>

#include "connection.hpp"

namespace leat::detail::postgres {

class Lease;

/// Set once the server has stopped what a caller has left behind. Null if there was nothing.
using Stopped = std::shared_ptr<Event>;

/// How long a caller that fails or is cancelled waits for the server to undo its work.
inline constexpr Duration clean_up_grace = std::chrono::milliseconds(100);

/// Where a statement gets its connection: from the pool, or from an open transaction.
class ConnectionSource : public std::enable_shared_from_this<ConnectionSource> {
 public:
  ConnectionSource() = default;
  ConnectionSource(const ConnectionSource&) = delete;
  ConnectionSource& operator=(const ConnectionSource&) = delete;
  virtual ~ConnectionSource() = default;

  /// Waits for a connection that is quiet.
  virtual Task<Lease> acquire() = 0;
  /// Takes one back in any state, on any thread.
  virtual Stopped take_back(ConnectionPtr connection) noexcept = 0;

  [[nodiscard]] virtual bool is_transaction() const noexcept = 0;
};

/// The sole use of a connection, until this is destroyed.
class Lease {
 public:
  Lease() = default;
  Lease(SourcePtr source, ConnectionPtr connection) noexcept
      : source_(std::move(source)), connection_(std::move(connection)) {}
  Lease(Lease&&) noexcept = default;

  Lease& operator=(Lease&& other) noexcept {
    give_back();
    source_ = std::move(other.source_);
    connection_ = std::move(other.connection_);
    return *this;
  }

  ~Lease() { give_back(); }

  explicit operator bool() const noexcept { return connection_ != nullptr; }
  Connection& operator*() const noexcept { return *connection_; }
  Connection* operator->() const noexcept { return connection_.get(); }
  [[nodiscard]] const ConnectionPtr& connection() const noexcept { return connection_; }

  Stopped give_back() noexcept {
    return connection_ ? source_->take_back(std::move(connection_)) : nullptr;
  }

  /// Gives it back, and waits a little for what was left behind to stop.
  Task<> release() {
    if (const Stopped stopped = give_back()) co_await timeout(clean_up_grace, stopped->wait());
  }

 private:
  SourcePtr source_;
  ConnectionPtr connection_;
};

}  // namespace leat::detail::postgres
