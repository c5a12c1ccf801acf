// Each action as a system call. The epoll driver does everything this way, and the io_uring driver
// what the ring cannot do safely.

#include <fcntl.h>
#include <poll.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>

#include <leat/io/detail/operations.hpp>
#include <leat/runtime/detail/signal_mask.hpp>
#include <leat/runtime/detail/system_calls.hpp>

#include "descriptor.hpp"
#include "io_driver.hpp"

namespace leat::detail {
namespace {

constexpr int send_flags = MSG_DONTWAIT | MSG_NOSIGNAL;

int outcome(ssize_t returned) noexcept {
  system_calls.add_one();
  return returned < 0 ? -errno : static_cast<int>(returned);
}

int check_ready(int fd, short events) noexcept {
  pollfd entry{fd, events, 0};
  const int ready = outcome(poll(&entry, 1, 0));
  if (ready <= 0) return ready == 0 ? -EAGAIN : ready;
  return (entry.revents & POLLNVAL) != 0 ? -EBADF : 0;
}

/// Tries `call(RWF_NOWAIT)` while that may work. Gives `-EOPNOTSUPP` otherwise.
template <class Call>
int try_nowait(Descriptor& descriptor, Call call) noexcept {
  if (!descriptor.nowait_works) return -EOPNOTSUPP;
  const int result = outcome(call(RWF_NOWAIT));
  if (result == -EOPNOTSUPP) descriptor.nowait_works = false;
  if (result >= 0 || result == -EAGAIN) descriptor.nowait_is_proven = true;
  return result;
}

int read_into(Request& request, char* room) noexcept {
  Descriptor& from = *request.descriptor;
  const iovec piece{room, request.step_size()};
  if (from.is_socket()) return outcome(recv(from.fd, room, piece.iov_len, MSG_DONTWAIT));

  const auto offset = static_cast<off_t>(file_offset(request));
  const auto read = [&](int flags) { return preadv2(from.fd, &piece, 1, offset, flags); };
  if (from.kind == Descriptor::Kind::device && from.blocks) {
    if (const int result = try_nowait(from, read); result != -EOPNOTSUPP) return result;
    if (const int result = check_ready(from.fd, POLLIN); result < 0) return result;
  }
  return outcome(read(0));
}

int read_cached_into(Request& request, char* room) noexcept {
  Descriptor& from = *request.descriptor;
  const iovec piece{room, request.step_size()};
  const int result = try_nowait(from, [&](int flags) {
    return preadv2(from.fd, &piece, 1, static_cast<off_t>(file_offset(request)), flags);
  });
  // Zero is not trusted either: Linux 5.9 and 5.10 may give it before the end.
  return result > 0 ? result : -EAGAIN;
}

/// Calls `read` with the request's room. A `receive` gets that only now, and keeps it only if used.
int with_room(Request& request, int (*read)(Request&, char*) noexcept) noexcept {
  if (request.action != Action::receive) return read(request, request.rest());
  Block block = take_block();
  if (!block) return -ENOMEM;
  const int result = read(request, block.get());
  if (result > 0) *static_cast<Block*>(request.data) = std::move(block);
  return result;
}

int write_to_device(Descriptor& to, const iovec* pieces, int count) noexcept {
  const auto write = [&](int flags) { return pwritev2(to.fd, pieces, count, -1, flags); };
  if (!to.blocks) return outcome(write(0));
  if (const int result = try_nowait(to, write); result != -EOPNOTSUPP) return result;
  if (const int result = check_ready(to.fd, POLLOUT); result < 0) return result;
  // A pipe that is writable has room for this much, and perhaps no more.
  return outcome(
      ::write(to.fd, pieces->iov_base, std::min<std::size_t>(pieces->iov_len, PIPE_BUF)));
}

int write_pieces(Request& request, const iovec* pieces, std::size_t count) noexcept {
  Descriptor& to = *request.descriptor;
  const int length = static_cast<int>(count);
  if (to.kind == Descriptor::Kind::file || request.action == Action::write_at) {
    return outcome(pwritev2(to.fd, pieces, length, static_cast<off_t>(file_offset(request)), 0));
  }
  if (to.nowait_works && to.nosignal_works) {
    const int result = outcome(pwritev2(to.fd, pieces, length, -1, RWF_NOWAIT | rwf_nosignal));
    if (result == -EAGAIN) to.nowait_is_proven = true;
    if (result != -EOPNOTSUPP) return result;
    to.nosignal_works = false;
  }
  return without_sigpipe(request.step_size(), [&] { return write_to_device(to, pieces, length); });
}

int send_file(Request& request) noexcept {
  const Descriptor& to = *request.descriptor;
  const int from = static_cast<OpenFile*>(request.data)->fd;
  auto offset = static_cast<off_t>(request.offset + request.done);
  if (!to.blocks) {
    // Bounded, since a fast peer could otherwise keep a cancellation waiting for the whole file.
    const std::size_t size = std::min<std::size_t>(request.step_size(), std::size_t{4} << 20);
    return without_sigpipe(size, [&] { return outcome(sendfile(to.fd, from, &offset, size)); });
  }
  // `sendfile` takes no flags, and would wait for a socket that blocks.
  const Block block = take_block();
  if (!block) return -ENOMEM;
  const int got = outcome(
      pread(from, block.get(), std::min<std::size_t>(request.step_size(), block_size), offset));
  if (got <= 0) return got;
  return outcome(send(to.fd, block.get(), static_cast<std::size_t>(got), send_flags));
}

int accept_one(Request& request) noexcept {
  const Descriptor& listener = *request.descriptor;
  if (listener.blocks) {
    if (const int result = check_ready(listener.fd, POLLIN); result < 0) return result;
  }
  auto& accepted = *static_cast<Accepted*>(request.data);
  return outcome(accept4(listener.fd, reinterpret_cast<sockaddr*>(&accepted.peer),
                         &accepted.peer_size, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

}  // namespace

std::uint64_t file_offset(const Request& request) noexcept {
  const bool placed = request.action == Action::read_at || request.action == Action::write_at;
  return placed ? request.offset + request.done : UINT64_MAX;
}

int read_cached(Request& request) noexcept {
  return with_room(request, read_cached_into);
}

int perform_on_path(Action action, const PathArguments& arguments) noexcept {
  const auto& [path, new_path, flags, permissions] = arguments;
  if (action == Action::open) return outcome(open(path, flags, permissions));
  return outcome(action == Action::rename ? std::rename(path, new_path)
                                          : unlinkat(AT_FDCWD, path, flags));
}

int perform(Request& request) noexcept {
  const int fd = request.descriptor->fd;
  const bool is_socket = request.descriptor->is_socket();
  switch (request.action) {
    case Action::read:
    case Action::read_at:
    case Action::receive:
      return with_room(request, read_into);
    case Action::write:
    case Action::write_at: {
      const iovec piece{request.rest(), request.step_size()};
      if (is_socket) return outcome(send(fd, piece.iov_base, piece.iov_len, send_flags));
      return write_pieces(request, &piece, 1);
    }
    case Action::write_pieces: {
      const msghdr& message = static_cast<Pieces*>(request.data)->message;
      if (is_socket) return outcome(sendmsg(fd, &message, send_flags));
      return write_pieces(request, message.msg_iov, message.msg_iovlen);
    }
    case Action::receive_message:
      return outcome(recvmsg(fd, static_cast<msghdr*>(request.data), MSG_DONTWAIT));
    case Action::send_message:
      return outcome(sendmsg(fd, static_cast<msghdr*>(request.data), send_flags));
    case Action::send_file:
      return send_file(request);
    case Action::accept:
      return accept_one(request);
    case Action::await_readable:
      return check_ready(fd, POLLIN);
    case Action::await_writable:
      return check_ready(fd, POLLOUT);
    case Action::sync:
      return outcome(fsync(fd));
    case Action::connect:
      return outcome(connect(fd, static_cast<sockaddr*>(request.data), request.step_size()));
    case Action::open:
    case Action::rename:
    case Action::remove:
      return perform_on_path(request.action, *static_cast<PathArguments*>(request.data));
  }
  return -EINVAL;
}

}  // namespace leat::detail
