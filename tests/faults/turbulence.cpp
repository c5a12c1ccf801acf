#include "turbulence.hpp"

#include <liburing.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <span>

#include "shortage.hpp"
#include "wrap.hpp"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int __real_epoll_ctl(int epoll, int operation, int fd, epoll_event* event);

namespace faults {
namespace {

enum class Call { read, write, accept, wait, watch };

/// What is done to one call.
struct Upset {
  int error = 0;
  /// How many bytes it may move.
  std::size_t size = 0;
};

struct Weather {
  std::mt19937_64 random;
  std::vector<int> errors;
  unsigned one_in;
  bool lacks_nosignal;
  std::map<int, std::pair<int, epoll_event>> watches{};
};

std::mutex weather_mutex;
std::optional<Weather> weather;
std::size_t upsets = 0;
std::atomic<std::size_t> folder_syncs{0};
thread_local io_uring* ring_here = nullptr;

bool is_file(int fd) {
  struct stat status{};
  return fstat(fd, &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

void note_sync(int fd) {
  struct stat status{};
  if (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode)) ++folder_syncs;
}

bool is_datagram_socket(int fd) {
  int type = 0;
  socklen_t size = sizeof(type);
  return getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_DGRAM;
}

bool can_give(Call call, int fd, int error) {
  const bool transfers = call == Call::read || call == Call::write;
  switch (error) {
    case EINTR:
      return call != Call::watch;
    case EAGAIN:
      return call == Call::accept || (transfers && !is_file(fd));
    case EMFILE:
    case ENFILE:
    case ECONNABORTED:
    case EPERM:
    case ETIMEDOUT:
    case EOPNOTSUPP:
      return call == Call::accept;
    case ENOSPC:
      return call == Call::watch || (call == Call::write && is_file(fd));
    case ENOMEM:
      return true;
    default:
      return transfers || (call == Call::accept && error == ENOBUFS);
  }
}

Upset draw(Call call, int fd, std::size_t size = 0) {
  const std::lock_guard guard(weather_mutex);
  Upset upset{.size = size};
  if (!weather) return upset;
  auto& random = weather->random;
  if (!weather->errors.empty() && random() % weather->one_in == 0) {
    upset.error = weather->errors[random() % weather->errors.size()];
  } else if (const auto choice = random() % 12; choice < 2) {
    upset.error = choice == 0 ? EINTR : EAGAIN;
  } else if (choice < 4 && size > 1 && !is_datagram_socket(fd)) {
    upset.size = 1 + random() % (choice == 2 ? std::min<std::size_t>(size - 1, 8) : size - 1);
  }
  if (upset.error != 0 && !can_give(call, fd, upset.error)) upset.error = 0;
  if (upset.error == 0 && upset.size == size) return upset;

  ++upsets;
  // A descriptor that had really been full or empty would now become ready, with a new edge.
  if (const auto watch = weather->watches.find(fd); watch != weather->watches.end()) {
    __real_epoll_ctl(watch->second.first, EPOLL_CTL_MOD, fd, &watch->second.second);
  }
  return upset;
}

int fail_call(int error) {
  errno = error;
  return -1;
}

/// Calls `real` with how many bytes it may move.
template <class Real>
ssize_t transfer(Call call, int fd, std::size_t size, Real real) {
  const Upset upset = draw(call, fd, size);
  return upset.error != 0 ? fail_call(upset.error) : real(upset.size);
}

/// The same for pieces, of which a short call moves a part of the first.
template <class Real>
ssize_t transfer(Call call, int fd, std::span<const iovec> pieces, Real real) {
  return transfer(call, fd, pieces[0].iov_len, [&](std::size_t size) {
    const iovec part{pieces[0].iov_base, size};
    return size < pieces[0].iov_len ? real(&part, 1) : real(pieces.data(), int(pieces.size()));
  });
}

/// An entry that is to fail does nothing, and carries its error in the top of its tag.
constexpr int error_shift = 56;

void upset_entry(io_uring_sqe& entry) {
  Upset upset;
  switch (entry.opcode) {
    case IORING_OP_READ:
    case IORING_OP_RECV:
    case IORING_OP_WRITE:
    case IORING_OP_SEND: {
      const bool reads = entry.opcode == IORING_OP_READ || entry.opcode == IORING_OP_RECV;
      upset = draw(reads ? Call::read : Call::write, entry.fd, entry.len);
      entry.len = static_cast<unsigned>(upset.size);
      break;
    }
    case IORING_OP_SENDMSG:
    case IORING_OP_WRITEV: {
      const bool sends = entry.opcode == IORING_OP_SENDMSG;
      const iovec first = sends ? *reinterpret_cast<msghdr*>(entry.addr)->msg_iov
                                : *reinterpret_cast<iovec*>(entry.addr);
      upset = draw(Call::write, entry.fd, first.iov_len);
      if (upset.size == first.iov_len) break;
      entry.opcode = sends ? IORING_OP_SEND : IORING_OP_WRITE;
      entry.addr = reinterpret_cast<std::uintptr_t>(first.iov_base);
      entry.len = static_cast<unsigned>(upset.size);
      break;
    }
    case IORING_OP_RECVMSG:
      upset = draw(Call::read, entry.fd);
      break;
    case IORING_OP_FSYNC:
      note_sync(entry.fd);
      upset = draw(Call::write, entry.fd);
      break;
    case IORING_OP_ACCEPT:
      upset = draw(Call::accept, entry.fd);
      break;
    case IORING_OP_POLL_ADD:
      upset = draw(Call::wait, entry.fd);
      break;
    default:
      break;
  }
  if (upset.error == 0) return;
  const std::uint64_t tag = entry.user_data | std::uint64_t(upset.error) << error_shift;
  entry = {};
  io_uring_prep_nop(&entry);
  entry.user_data = tag;
}

void upset_entries(io_uring_sq& queue) {
  for (unsigned index = *queue.khead; index != *queue.ktail; ++index) {
    upset_entry(queue.sqes[index & queue.ring_mask]);
  }
}

void fail_completions(io_uring_cq& queue) {
  const unsigned tail = io_uring_smp_load_acquire(queue.ktail);
  for (unsigned index = *queue.khead; index != tail; ++index) {
    io_uring_cqe& entry = queue.cqes[index & queue.ring_mask];
    if (const auto error = entry.user_data >> error_shift) {
      entry.user_data ^= error << error_shift;
      entry.res = -static_cast<int>(error);
    }
  }
}

}  // namespace

Turbulence::Turbulence(std::uint64_t seed, std::vector<int> errors, unsigned one_in) {
  weather = Weather{std::mt19937_64(seed), std::move(errors), one_in, seed % 2 == 1};
  upsets = 0;
}

Turbulence::~Turbulence() {
  weather.reset();
}

std::size_t Turbulence::count() noexcept {
  const std::lock_guard guard(weather_mutex);
  return upsets;
}

std::size_t folders_synced() noexcept {
  return folder_syncs;
}

WRAP(ssize_t, recv, int fd, void* room, std::size_t size, int flags) {
  return transfer(Call::read, fd, size,
                  [&](std::size_t part) { return __real_recv(fd, room, part, flags); });
}

WRAP(ssize_t, send, int fd, const void* bytes, std::size_t size, int flags) {
  return transfer(Call::write, fd, size,
                  [&](std::size_t part) { return __real_send(fd, bytes, part, flags); });
}

WRAP(ssize_t, recvmsg, int fd, msghdr* message, int flags) {
  return transfer(Call::read, fd, 0, [&](auto) { return __real_recvmsg(fd, message, flags); });
}

WRAP(ssize_t, sendmsg, int fd, const msghdr* message, int flags) {
  const std::span<const iovec> all(message->msg_iov, message->msg_iovlen);
  return transfer(Call::write, fd, all, [&](const iovec* pieces, int count) {
    msghdr part = *message;
    part.msg_iov = const_cast<iovec*>(pieces);
    part.msg_iovlen = std::size_t(count);
    return __real_sendmsg(fd, &part, flags);
  });
}

WRAP(ssize_t, preadv64v2, int fd, const iovec* all, int length, off_t at, int flags) {
  return transfer(Call::read, fd, {all, std::size_t(length)}, [&](const iovec* pieces, int count) {
    return __real_preadv64v2(fd, pieces, count, at, flags);
  });
}

WRAP(ssize_t, pwritev64v2, int fd, const iovec* all, int length, off_t at, int flags) {
  constexpr int rwf_nosignal = 0x100;
  if ((flags & rwf_nosignal) != 0 && weather && weather->lacks_nosignal)
    return fail_call(EOPNOTSUPP);
  return transfer(Call::write, fd, {all, std::size_t(length)}, [&](const iovec* pieces, int count) {
    return __real_pwritev64v2(fd, pieces, count, at, flags);
  });
}

WRAP(ssize_t, sendfile64, int to, int from, off_t* at, std::size_t size) {
  return transfer(Call::write, to, size,
                  [&](std::size_t part) { return __real_sendfile64(to, from, at, part); });
}

WRAP(int, fsync, int fd) {
  note_sync(fd);
  const int error = draw(Call::write, fd).error;
  return error != 0 ? fail_call(error) : __real_fsync(fd);
}

WRAP(int, accept4, int fd, sockaddr* peer, socklen_t* size, int flags) {
  const int error = is_refused(Resource::descriptor) ? EMFILE : draw(Call::accept, fd).error;
  return error != 0 ? fail_call(error) : __real_accept4(fd, peer, size, flags);
}

WRAP(int, poll, pollfd* entries, nfds_t count, int time) {
  const int error = draw(Call::wait, -1).error;
  return error != 0 ? fail_call(error) : __real_poll(entries, count, time);
}

WRAP(int, epoll_wait, int epoll, epoll_event* events, int room, int time) {
  if (draw(Call::wait, -1).error != 0) return fail_call(EINTR);
  return __real_epoll_wait(epoll, events, room, time);
}

WRAP(int, epoll_ctl, int epoll, int operation, int fd, epoll_event* event) {
  if (operation != EPOLL_CTL_DEL && event->data.fd == fd) {
    if (const int error = draw(Call::watch, fd).error) return fail_call(error);
    const std::lock_guard guard(weather_mutex);
    if (weather) weather->watches[fd] = {epoll, *event};
  }
  return __real_epoll_ctl(epoll, operation, fd, event);
}

WRAP(int, io_uring_queue_init_params, unsigned entries, io_uring* ring, io_uring_params* asked) {
  if (is_refused(Resource::descriptor)) return -EMFILE;
  ring_here = ring;
  return __real_io_uring_queue_init_params(entries, ring, asked);
}

WRAP(long, syscall, long number, ...) {
  std::array<long, 6> words{};
  va_list rest;
  va_start(rest, number);
  // As libc does, this takes six whatever the call has.
  for (long& word : words) word = va_arg(rest, long);
  va_end(rest);

  const bool enters = number == SYS_io_uring_enter;
  const bool is_loops_wait =
      enters ? (words[3] & IORING_ENTER_GETEVENTS) != 0 : number == SYS_epoll_pwait2;
  if (is_loops_wait && draw(Call::wait, -1).error != 0) return fail_call(EINTR);
  if (enters) upset_entries(ring_here->sq);
  const long result =
      __real_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
  if (enters) fail_completions(ring_here->cq);
  return result;
}
// NOLINTEND(readability-identifier-naming)

}  // namespace faults
