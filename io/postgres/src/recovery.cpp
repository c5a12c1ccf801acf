#include "recovery.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <future>

#include "background.hpp"

namespace leat::detail::postgres {
namespace {

using namespace std::chrono_literals;

/// Each step gives false, or throws, once the connection is beyond help.
class Recovery {
 public:
  explicit Recovery(Connection& connection) noexcept : connection_(connection) {}

  bool make_idle();
  void wait_for_hang_up();

 private:
  PGconn* raw() const noexcept { return connection_.raw(); }

  bool abandon_pipeline();
  bool discard_results();
  bool discard_copy_output();
  bool exchange_bytes();
  bool wait_and_cancel(short events);
  bool cancel();

  Connection& connection_;
  const TimePoint deadline_ = now() + 10s;
  /// A short statement ends before the server could fork to hear of its cancellation.
  Duration cancel_after_ = 1ms;
  TimePoint next_cancel_ = now() + cancel_after_;
};

bool Recovery::make_idle() {
  if (connection_.is_broken()) return false;
  const bool in_pipeline = PQpipelineStatus(raw()) != PQ_PIPELINE_OFF;
  if (!(in_pipeline ? abandon_pipeline() : discard_results())) return false;
  // Even an idle one makes a round trip, so that no cancellation is left to hit the next caller.
  next_cancel_ = deadline_;
  connection_.send_script(connection_.in_transaction() ? "rollback; unlisten *" : "unlisten *");
  if (!discard_results()) return false;
  connection_.note_unlistened();
  return connection_.is_idle();
}

/// A sync alone would commit a batch of which only a part has been sent.
bool Recovery::abandon_pipeline() {
  connection_.check_sent(
      PQsendQueryParams(raw(), "rollback", 0, nullptr, nullptr, nullptr, nullptr, 0));
  connection_.check_sent(PQpipelineSync(raw()));
  connection_.flush();
  while (true) {
    while (!connection_.has_result()) {
      if (!exchange_bytes()) return false;
    }
    const RawResult result = connection_.take_result();
    if (!result) continue;
    connection_.refuse_copy(result.get());
    // The pipeline may have had a sync of its own, and cannot be left before the last.
    if (PQresultStatus(result.get()) == PGRES_PIPELINE_SYNC && PQexitPipelineMode(raw()) == 1) {
      return true;
    }
  }
}

bool Recovery::discard_results() {
  while (true) {
    while (!connection_.has_result()) {
      if (!exchange_bytes()) return false;
    }
    const RawResult result = connection_.take_result();
    if (!result) return true;
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_COPY_IN) {
      connection_.check_sent(PQputCopyEnd(raw(), "the client has given up"));
      connection_.flush();
    } else if (status == PGRES_COPY_OUT) {
      if (!discard_copy_output()) return false;
    } else {
      connection_.refuse_copy(result.get());
    }
  }
}

bool Recovery::discard_copy_output() {
  while (true) {
    char* row = nullptr;
    const int size = PQgetCopyData(raw(), &row, 1);
    PQfreemem(row);
    if (size < 0) return size == -1;
    if (size == 0 && !exchange_bytes()) return false;
  }
}

bool Recovery::exchange_bytes() {
  if (PQstatus(raw()) != CONNECTION_OK) return false;
  const short events = connection_.has_unsent() ? POLLIN | POLLOUT : POLLIN;
  if (!wait_and_cancel(events) || PQconsumeInput(raw()) == 0) return false;
  connection_.flush();
  return true;
}

/// The server ignores a cancellation that comes between two statements, so it is repeated.
bool Recovery::wait_and_cancel(short events) {
  block_until_ready(PQsocket(raw()), events, std::min(next_cancel_, deadline_));
  if (now() >= deadline_) return false;
  if (now() < next_cancel_) return true;
  if (!cancel()) return false;
  cancel_after_ = std::min<Duration>(4 * cancel_after_, 1s);
  next_cancel_ = now() + cancel_after_;
  return true;
}

/// `PQcancel` returns once the server has signalled its process, and has no time limit.
bool Recovery::cancel() {
  const std::shared_ptr<PGcancel> request(PQgetCancel(raw()), PQfreeCancel);
  const auto done = std::make_shared<std::promise<void>>();
  const std::future<void> outcome = done->get_future();
  run_in_background([request, done] {
    std::array<char, 256> complaint{};
    PQcancel(request.get(), complaint.data(), complaint.size());
    done->set_value();
  });
  return outcome.wait_until(deadline_) == std::future_status::ready;
}

/// The server's process keeps its socket until it has gone. So after this a new connection does not
/// make one too many.
void Recovery::wait_for_hang_up() {
  const int fd = PQsocket(raw());
  if (fd < 0) return;
  shutdown(fd, SHUT_WR);
  std::array<char, 16384> unwanted{};
  while (wait_and_cancel(POLLIN)) {
    const ssize_t size = recv(fd, unwanted.data(), unwanted.size(), MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN)) return;
  }
}

}  // namespace

bool recover(Connection& connection) noexcept {
  Recovery recovery(connection);
  try {
    if (recovery.make_idle()) return true;
  } catch (const std::exception&) {
    // It is lost, and nobody waits to hear why.
  }
  try {
    recovery.wait_for_hang_up();
  } catch (const std::exception&) {
    // There is no thread to cancel with. Closing is all that is left.
  }
  return false;
}

}  // namespace leat::detail::postgres
