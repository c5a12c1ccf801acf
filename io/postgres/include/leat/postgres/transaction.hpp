#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <leat/postgres/queries.hpp>

namespace leat::postgres {

/// The isolation levels, as SET TRANSACTION names them.
enum class Isolation : std::uint8_t {
  server_default,  ///< `default_transaction_isolation`, which is usually read committed.
  read_committed,
  repeatable_read,
  serializable,
};

/// How `Client::transaction` begins a transaction, and whether it repeats one.
struct TransactionOptions {
  /// What the transaction sees of those that run beside it.
  Isolation isolation = Isolation::server_default;
  /// Whether the server refuses statements that write.
  bool read_only = false;
  /// The most times that the body runs. It runs again, after a short random pause, only for a
  /// serialization failure or a deadlock.
  std::size_t attempts = 1;
};

/// What the body of `Client::transaction` runs its statements on. The tasks of one loop may share
/// it, and their statements take turns. During a COPY, others fail with `leat::Errc::misuse`.
class Transaction : public Queries {
 public:
  explicit Transaction(detail::postgres::SourcePtr open) noexcept : Queries(std::move(open)) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
};

}  // namespace leat::postgres
