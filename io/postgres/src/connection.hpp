#pragma once

// libpq may read from the socket whenever it writes, so a reply can be in its buffer while the
// socket is empty. Hence the rule: after `flush` or `wait`, look for results before waiting again.

#include <libpq-fe.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <leat/io/fd_watch.hpp>
#include <leat/postgres/rows.hpp>
#include <leat/runtime/task.hpp>

#include "deadlock_detector.hpp"
#include "error.hpp"
#include "statement_cache.hpp"

namespace leat::detail::postgres {

struct FinishConnection {
  void operator()(PGconn* connection) const noexcept { PQfinish(connection); }
};
using RawConnection = std::unique_ptr<PGconn, FinishConnection>;

/// For the rest of what libpq allocates.
struct FreeMemory {
  void operator()(void* memory) const noexcept { PQfreemem(memory); }
};

/// How much is handed to libpq before waiting for the socket to take it.
inline constexpr std::size_t piece_size = std::size_t{64} << 10;

/// A message of this size is sent by `Connection::send_on_thread`.
inline constexpr std::size_t large_message = std::size_t{2} << 20;

/// Fails with `leat::Errc::misuse` if libpq would cut `text` short.
void refuse_nul(std::string_view text, std::string_view what);

/// An open connection, which has one user at a time and may move between loops. None of its calls
/// blocks. Those that do I/O fail with `Errc::lost`.
class Connection {
 public:
  Connection(RawConnection raw, std::size_t max_prepared, DeadlockDetector& deadlocks);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  [[nodiscard]] PGconn* raw() const noexcept { return raw_.get(); }
  StatementCache& statements() noexcept { return statements_; }
  [[nodiscard]] DeadlockDetector& deadlocks() const noexcept { return deadlocks_; }

  /// Whether it is sound, and no reply is due.
  [[nodiscard]] bool is_quiet() const noexcept;
  /// Whether it is quiet inside a transaction, which may have failed.
  [[nodiscard]] bool in_transaction() const noexcept;
  /// Whether it is quiet outside one, and so fit for another caller.
  [[nodiscard]] bool is_idle() const noexcept { return is_quiet() && !in_transaction(); }

  /// A broken connection is only fit to be closed.
  void mark_broken() noexcept { broken_ = true; }
  [[nodiscard]] bool is_broken() const noexcept { return broken_; }

  /// For a quiet one: reads what the server has sent unasked, and gives false if it has hung up.
  bool is_alive() noexcept;

  /// Whether the session's settings or prepared statements need a round trip before the next
  /// caller.
  [[nodiscard]] bool needs_reset() const noexcept;
  Task<> reset_session();
  /// Until the next reset, a statement waits at most `limit` for a lock, unless the session has a
  /// limit already.
  Task<> limit_lock_waits(Duration limit);

  /// Whether it has run a LISTEN, which must not outlast its caller.
  [[nodiscard]] bool is_listening() const noexcept { return listening_; }
  void note_unlistened() noexcept { listening_ = false; }
  /// Whether a COPY has begun, and its end has not been read.
  [[nodiscard]] bool is_copying() const noexcept { return copying_; }

  /// Call it before the first message of a request.
  void begin_request() noexcept;
  /// Takes the status of one of libpq's sending functions.
  void check_sent(int status);
  /// Sends what the socket takes now. True if that was all.
  bool flush();
  [[nodiscard]] bool has_unsent() const noexcept { return has_unsent_; }
  /// Waits until something has been sent or received.
  Task<> wait();
  /// Runs `send` on a thread, with libpq in its blocking mode. In the other mode libpq moves all
  /// that is unsent after each write, which takes quadratic time. No reply may be due, so that the
  /// server is reading. Cancellation: breaks the connection.
  Task<> send_on_thread(std::function<void()> send);

  /// Whether `take_result` can be called.
  [[nodiscard]] bool has_result() const noexcept { return PQisBusy(raw()) == 0; }
  /// Null at the end of each command.
  RawResult take_result();
  Task<RawResult> next_result();

  /// Sends any number of statements without arguments. `sql` is followed by a NUL.
  void send_script(std::string_view sql);
  /// Reads to the end of a script, and gives how many rows were changed. `result` is its next one.
  Task<std::uint64_t> finish_script(RawResult result);
  Task<std::uint64_t> run_script(std::string_view sql);

  /// Fails for a result that has begun a COPY.
  void refuse_copy(const PGresult* result);

  /// The message of the latest statement that has failed by a fault of its own.
  [[nodiscard]] const std::string& last_failure() const noexcept { return last_failure_; }

  /// Why it was lost.
  [[nodiscard]] std::string cause_of_loss() const;
  [[noreturn]] void raise_lost();

 private:
  static void on_notice(void* self, const PGresult* report) noexcept;
  void note_fatal_error(const PGresult* report);
  void note_command(std::string_view tag) noexcept;
  Task<> wait_until_readable();

  RawConnection raw_;
  FdWatch watch_;
  StatementCache statements_;
  DeadlockDetector& deadlocks_;
  /// What the server has said as it closed the connection.
  std::string fatal_error_;
  std::string last_failure_;
  bool is_encrypted_;
  bool broken_ = false;
  bool session_is_set_up_ = false;
  /// Whether a caller has run SET or RESET, which must not outlast it.
  bool settings_changed_ = false;
  bool listening_ = false;
  bool copying_ = false;
  bool has_unsent_ = false;
  /// Whether OpenSSL may have input that libpq has not read.
  bool may_hold_back_input_ = false;
  /// Whether the latest request commits by itself.
  bool autocommits_ = false;
};

using ConnectionPtr = std::shared_ptr<Connection>;

}  // namespace leat::detail::postgres
