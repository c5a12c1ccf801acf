#include "closer.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <new>

#include <leat/io/detail/polling.hpp>
#include <leat/io/detail/progress_deadline.hpp>
#include <leat/io/detail/seams.hpp>

#include "drivers/io_driver.hpp"
#include "send_queue.hpp"

namespace leat::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_silence = 2s;
constexpr Duration longest_linger = 30s;

enum class Input { none, some, ended };

Input discard_input(const OpenFile& socket) noexcept {
  if (socket.input_is_shared) return Input::ended;
  // Bounded, so that a peer which sends without pause cannot hold the loop.
  constexpr int most_reads = 16;
  std::array<char, block_size> room;
  for (int reads = 0; reads < most_reads; ++reads) {
    const ssize_t size = recv(socket.fd, room.data(), room.size(), MSG_DONTWAIT);
    if (size > 0 || (size < 0 && (errno == EINTR || errno == ENOMEM))) continue;
    // After a listener's `shutdown` an end is of our own making, and the peer may send more.
    const bool may_come = size < 0 ? errno == EAGAIN : socket.input_is_cut_off();
    if (!may_come) return Input::ended;
    return reads == 0 ? Input::none : Input::some;
  }
  return Input::some;
}

std::size_t unsent_size(const OpenFile& socket) noexcept {
  return send_queue_of(socket.fd).value_or(SendQueue()).size;
}

/// Keeps a socket open, and looks at it from time to time until `is_done`, since no event says that
/// a peer has it all.
class Closer : Timer, Straggler {
 public:
  Closer(const Closer&) = delete;
  Closer& operator=(const Closer&) = delete;
  virtual ~Closer() = default;

  /// Takes over `closer`, which is null if there was no memory for it.
  static void start(Closer* closer) noexcept {
    if (closer == nullptr) return;
    IoDriver::here()->stragglers.push_back(*closer);
    closer->arm(now() + closer->pauses_.next());
  }

 protected:
  explicit Closer(std::shared_ptr<OpenFile> socket) noexcept : socket_(std::move(socket)) {}

  virtual bool is_done(Input input) noexcept = 0;

  [[nodiscard]] const OpenFile& socket() const noexcept { return *socket_; }
  [[nodiscard]] bool loop_is_ending() const noexcept { return loop_is_ending_; }

 private:
  void wind_down() noexcept final {
    if (!std::exchange(loop_is_ending_, true)) arm(now());
  }

  void expire() noexcept final {
    const Input input = discard_input(*socket_);
    if (!is_done(input)) {
      if (input == Input::some) pauses_.restart();
      arm(now() + pauses_.next());
      return;
    }
    Straggler::unlink();
    delete this;
  }

  std::shared_ptr<OpenFile> socket_;
  PollingPauses pauses_;
  bool loop_is_ending_ = false;
};

class CleanCloser final : public Closer {
 public:
  /// The peer has it all once the socket's queue is down to `size_when_done`.
  CleanCloser(std::shared_ptr<OpenFile> file, std::size_t size_when_done) noexcept
      : Closer(std::move(file)), size_when_done_(size_when_done) {
    progress_.start(socket().fd);
  }

 private:
  bool is_done(Input input) noexcept override {
    // With no more input to come, the kernel can finish alone.
    if (input == Input::ended) return true;
    if (input == Input::some) last_input_ = now();
    if (unsent_size(socket()) > size_when_done_) {
      if (!progress_.limit().expired()) return false;
      reset_on_close(socket().fd);
      return true;
    }
    // The peer of a socket that has not been shut sees no end until this is done.
    const bool lingers = socket().is_served && size_when_done_ > 0 && !loop_is_ending();
    return !lingers || now() >= std::min(last_input_ + longest_silence, linger_end_);
  }

  std::size_t size_when_done_;
  ProgressDeadline progress_{closing_times().for_each_unit};
  TimePoint last_input_ = now();
  TimePoint linger_end_ = last_input_ + longest_linger;
};

class ResetCloser final : public Closer {
 public:
  explicit ResetCloser(std::shared_ptr<OpenFile> file) noexcept : Closer(std::move(file)) {}

 private:
  bool is_done(Input /*input*/) noexcept override {
    return unsent_size(socket()) == 0 || now() >= end_;
  }

  TimePoint end_ = now() + closing_times().before_reset;
};

}  // namespace

ClosingTimes& closing_times() noexcept {
  static ClosingTimes times;
  return times;
}

void end_cleanly(std::shared_ptr<OpenFile> socket, Descriptor::Kind kind) noexcept {
  const bool is_tcp = kind == Descriptor::Kind::tcp;
  // What was written to any other socket is with the peer already.
  if (!is_tcp && !socket->is_served) return;
  const bool is_cut_off = !socket->leave_open_state(OpenFile::State::closing);
  const Input input = discard_input(*socket);
  if (input == Input::ended) return;
  if (input == Input::none && !socket->is_served && unsent_size(*socket) == 0) return;

  // With both sides shut, further input would be answered with a reset. And a child may write on.
  const bool shuts = !is_cut_off && !socket->is_shared;
  if (shuts) shutdown(socket->fd, SHUT_WR);
  if (IoDriver::here() == nullptr || (!is_tcp && !shuts)) return;
  // A peer may put off acknowledging the end itself, which is not worth waiting for.
  const std::size_t end_size = shuts ? 1 : 0;
  Closer::start(new (std::nothrow) CleanCloser(std::move(socket), is_tcp ? end_size : SIZE_MAX));
}

void end_with_reset(std::shared_ptr<OpenFile> socket) noexcept {
  reset_on_close(socket->fd);
  if (IoDriver::here() == nullptr || unsent_size(*socket) == 0) return;
  Closer::start(new (std::nothrow) ResetCloser(std::move(socket)));
}

void reset_on_close(int fd) noexcept {
  const linger no_time{.l_onoff = 1, .l_linger = 0};
  setsockopt(fd, SOL_SOCKET, SO_LINGER, &no_time, sizeof(no_time));
}

}  // namespace leat::detail
