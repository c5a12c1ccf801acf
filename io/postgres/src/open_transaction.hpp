#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include <leat/postgres/transaction.hpp>
#include <leat/runtime/semaphore.hpp>

#include "connection_source.hpp"

namespace leat::detail::postgres {

/// Holds a connection from BEGIN to the end, and lends it to one statement at a time. If a
/// statement leaves replies unread, the connection goes back to the pool at once, which rolls back.
/// So does destroying this.
class OpenTransaction final : public ConnectionSource {
 public:
  static Task<std::shared_ptr<OpenTransaction>> begin(ConnectionSource& pool,
                                                      leat::postgres::TransactionOptions options);

  explicit OpenTransaction(Lease lease) noexcept : lease_(std::move(lease)) {}

  Task<Lease> acquire() override;
  Stopped take_back(ConnectionPtr connection) noexcept override;
  [[nodiscard]] bool is_transaction() const noexcept override { return true; }

  /// Awaits the body of `Client::transaction`.
  Task<> run_body(Task<> body);
  /// Must not be cancelled.
  Task<> commit();
  /// Does nothing after a commit.
  Task<> roll_back();

 private:
  enum class State : std::uint8_t { open, cut_short, lost, ended };

  void check_open() const;

  Lease lease_;
  /// Null for the transaction of a stream, which has no body.
  std::shared_ptr<DeadlockDetector::Holder> holder_;
  State state_ = State::open;
  Semaphore turn_{1, "another statement of its transaction"};
};

}  // namespace leat::detail::postgres
