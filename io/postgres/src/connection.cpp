#include "connection.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <optional>
#include <stop_token>
#include <utility>

#include <fmt/format.h>

#include <leat/io/detail/polling.hpp>
#include <leat/runtime/attempt.hpp>
#include <leat/runtime/blocking.hpp>
#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/log.hpp>
#include <leat/runtime/timeout.hpp>
#include <leat/runtime/when.hpp>

namespace leat::detail::postgres {
namespace {

/// These give values the text forms that the codecs read, and floats all their digits.
constexpr std::string_view session_settings =
    "set datestyle to iso; set intervalstyle to postgres; set extra_float_digits to 3";

/// RESET ALL leaves the first two alone.
constexpr std::string_view undo_settings =
    "set session authorization default; reset role; reset all;";

bool begins_copy(const PGresult* result) noexcept {
  const ExecStatusType status = PQresultStatus(result);
  return status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH;
}

}  // namespace

void refuse_nul(std::string_view text, std::string_view what) {
  if (text.find('\0') != std::string_view::npos) misuse(fmt::format("{} has a NUL byte", what));
}

Connection::Connection(RawConnection raw, std::size_t max_prepared, DeadlockDetector& deadlocks)
    : raw_(std::move(raw)),
      watch_(PQsocket(raw_.get())),
      statements_(max_prepared),
      deadlocks_(deadlocks),
      is_encrypted_(PQsslInUse(raw_.get()) != 0 || PQgssEncInUse(raw_.get()) != 0) {
  PQsetnonblocking(raw_.get(), 1);
  PQsetNoticeReceiver(raw_.get(), on_notice, this);
}

bool Connection::is_quiet() const noexcept {
  const PGTransactionStatusType status = PQtransactionStatus(raw());
  return !broken_ && status != PQTRANS_ACTIVE && status != PQTRANS_UNKNOWN &&
         PQpipelineStatus(raw()) == PQ_PIPELINE_OFF;
}

bool Connection::in_transaction() const noexcept {
  return is_quiet() && PQtransactionStatus(raw()) != PQTRANS_IDLE;
}

bool Connection::is_alive() noexcept {
  while (true) {
    // Nobody wants the notifications. But asking for them parses the input, which passes the error
    // with which a server hangs up to `on_notice`.
    while (PGnotify* const notification = PQnotifies(raw())) PQfreemem(notification);
    if (!is_quiet()) return false;
    if (!has_event(PQsocket(raw()), POLLIN)) return true;
    if (PQconsumeInput(raw()) == 0) mark_broken();
  }
}

bool Connection::needs_reset() const noexcept {
  return !session_is_set_up_ || settings_changed_ || statements_.needs_trimming();
}

Task<> Connection::reset_session() {
  const std::string settings =
      fmt::format("{}{}", settings_changed_ ? undo_settings : "", session_settings);
  bool trimmed = false;
  if (std::exchange(session_is_set_up_, false)) {
    // This fails if one of the statements was cancelled before the server had prepared it.
    const std::string script = statements_.trim() + settings;
    const Result<std::uint64_t> outcome = co_await attempt(run_script(script));
    trimmed = static_cast<bool>(outcome);
  }
  if (!trimmed) {
    statements_.clear();
    const std::string script = "deallocate all;" + settings;
    co_await run_script(script);
  }
  session_is_set_up_ = true;
  settings_changed_ = false;
}

Task<> Connection::limit_lock_waits(Duration limit) {
  const std::int64_t milliseconds = std::min<std::int64_t>(
      std::chrono::duration_cast<std::chrono::milliseconds>(limit).count() + 1, INT_MAX);
  const std::string script = fmt::format(
      "select set_config('lock_timeout', '{}', false) where current_setting('lock_timeout') = '0'",
      milliseconds);
  settings_changed_ = true;
  co_await run_script(script);
}

void Connection::begin_request() noexcept {
  autocommits_ = session_is_set_up_ && !in_transaction();
  may_hold_back_input_ = false;
}

void Connection::check_sent(int status) {
  if (status != 1) raise_lost();
}

bool Connection::flush() {
  deadlocks_.note_use();
  const int status = PQflush(raw());
  if (status < 0) raise_lost();
  has_unsent_ = status > 0;
  return !has_unsent_;
}

Task<> Connection::wait() {
  // By then libpq may have closed the socket.
  if (broken_ || PQstatus(raw()) != CONNECTION_OK) raise_lost();
  const DeadlockDetector::ServerWait waiting(deadlocks_);
  if (has_unsent_) {
    // The server may not read on before its replies have been read.
    co_await when_any(watch_.readable(), watch_.writable());
  } else {
    co_await wait_until_readable();
  }
  if (PQconsumeInput(raw()) == 0) raise_lost();
  if (has_unsent_) flush();
}

Task<> Connection::send_on_thread(std::function<void()> send) {
  // libpq closes its own descriptor if it fails, and the number may then be reused.
  const int socket = fcntl(PQsocket(raw()), F_DUPFD_CLOEXEC, 0);
  if (socket < 0)
    fail(std::error_code(errno, std::system_category()), "postgres: send a large statement");
  const OnExit close_socket([socket] { ::close(socket); });
  const DeadlockDetector::ServerWait waiting(deadlocks_);

  co_await blocking([&](const std::stop_token& stop) {
    try {
      const std::stop_callback interrupt(stop, [socket] { ::shutdown(socket, SHUT_RDWR); });
      PQsetnonblocking(raw(), 0);
      // Changing the mode sends what is left.
      const OnExit restore_mode([this] {
        if (PQsetnonblocking(raw(), 1) != 0) mark_broken();
      });
      send();
    } catch (const PgError&) {
      if (!stop.stop_requested()) throw;
    }
    if (!stop.stop_requested()) return;
    mark_broken();
    fail(leat::Errc::cancelled, "postgres: send a large statement");
  });
}

Task<> Connection::wait_until_readable() {
  if (may_hold_back_input_) {
    // libpq can leave the end of a large TLS record in OpenSSL's buffer, where no poll sees it.
    const Timed<> readable = co_await timeout(std::chrono::milliseconds(1), watch_.readable());
    may_hold_back_input_ = !readable.timed_out();
  } else {
    co_await watch_.readable();
    may_hold_back_input_ = is_encrypted_;
  }
}

RawResult Connection::take_result() {
  RawResult result(PQgetResult(raw()));
  if (result && PQresultStatus(result.get()) == PGRES_FATAL_ERROR) {
    const std::string_view sqlstate = report_field(result.get(), PG_DIAG_SQLSTATE);
    if (is_fatal(result.get())) note_fatal_error(result.get());
    // An error without a state is libpq's own, which may have lost its place in the replies.
    if (sqlstate.empty()) mark_broken();
    if (sqlstate != "25P02") last_failure_ = report_field(result.get(), PG_DIAG_MESSAGE_PRIMARY);
  } else if (result) {
    note_command(PQcmdStatus(result.get()));
  }
  copying_ = begins_copy(result.get());
  if (broken_ || PQstatus(raw()) != CONNECTION_OK) raise_lost();
  return result;
}

void Connection::note_command(std::string_view tag) noexcept {
  if (tag == "DISCARD ALL" || tag == "DEALLOCATE ALL") session_is_set_up_ = false;
  if (tag == "SET" || tag == "RESET") settings_changed_ = true;
  if (tag == "LISTEN") listening_ = true;
}

Task<RawResult> Connection::next_result() {
  while (!has_result()) co_await wait();
  co_return take_result();
}

void Connection::send_script(std::string_view sql) {
  refuse_nul(sql, "the SQL");
  begin_request();
  check_sent(PQsendQuery(raw(), sql.data()));
  flush();
}

Task<std::uint64_t> Connection::finish_script(RawResult result) {
  std::optional<PgError> failure;
  std::uint64_t changed = 0;
  while (result) {
    refuse_copy(result.get());
    if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR) failure = error_of(result.get());
    changed += leat::postgres::Rows(std::move(result)).changed();
    result = co_await next_result();
  }
  if (failure) raise(*failure);
  co_return changed;
}

Task<std::uint64_t> Connection::run_script(std::string_view sql) {
  if (sql.size() < large_message) {
    send_script(sql);
  } else {
    co_await send_on_thread([&] { send_script(sql); });
  }
  RawResult first = co_await next_result();
  co_return co_await finish_script(std::move(first));
}

void Connection::refuse_copy(const PGresult* result) {
  if (!begins_copy(result)) return;
  mark_broken();
  misuse(PQresultStatus(result) == PGRES_COPY_IN ? "COPY FROM STDIN needs copy_in"
                                                 : "COPY TO STDOUT needs copy_out");
}

std::string Connection::cause_of_loss() const {
  return fatal_error_.empty() ? one_line(PQerrorMessage(raw())) : fatal_error_;
}

void Connection::raise_lost() {
  mark_broken();
  throw PgError(
      PgErrc::lost,
      fmt::format("the connection was lost{}: {}",
                  autocommits_ ? ", and the statement's outcome is unknown" : "", cause_of_loss()));
}

void Connection::note_fatal_error(const PGresult* report) {
  mark_broken();
  fatal_error_ = fmt::format("{} ({})", report_field(report, PG_DIAG_MESSAGE_PRIMARY),
                             report_field(report, PG_DIAG_SQLSTATE));
}

void Connection::on_notice(void* self, const PGresult* report) noexcept {
  try {
    if (is_fatal(report)) static_cast<Connection*>(self)->note_fatal_error(report);
    log::debug("postgres: {}: {}", report_field(report, PG_DIAG_SEVERITY),
               report_field(report, PG_DIAG_MESSAGE_PRIMARY));
  } catch (...) {
    // Nothing may be thrown through libpq, and only words are lost.
  }
}

}  // namespace leat::detail::postgres
