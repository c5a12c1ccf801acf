// The true Proactor: the kernel does the I/O of sockets and files. Entries gather during a turn of
// the loop, and one system call submits them and fetches completions.
//
// A read of a file's stream or of a socket with a backlog, a large send, or a call on a pipe, is
// first tried at once, which is faster whenever it succeeds: each such request would otherwise cost
// its task a whole turn of the loop. A pipe that must wait does so for readiness, and not in the
// ring, where the kernel would need a thread for it or could raise SIGPIPE (before Linux 6.18).
//
// No request is multishot or zero-copy. A multishot receive or accept takes input whether or not a
// task wants it, so a slow task would no longer slow its peer. A zero-copy send keeps the caller's
// bytes until the peer acknowledges them, so each write would wait for that.

#include <poll.h>
#include <sys/eventfd.h>

#include <cerrno>

#include <leat/io/detail/operations.hpp>

#include "buffer_ring.hpp"
#include "descriptor.hpp"
#include "io_driver.hpp"
#include "uring.hpp"

namespace leat::detail {
namespace {

/// Every other tag is the address of a request.
enum Tag : std::uint64_t { ignored = Uring::no_tag, wakeup = 1 };

std::uint64_t tag_of(const Request& request) noexcept {
  return reinterpret_cast<std::uintptr_t>(&request);
}

/// Whether the kernel can wait for a pipe and then act on it, with no thread and no SIGPIPE. A
/// `receive` is left out, since it is to hold no memory meanwhile.
bool ring_can_wait(const Request& request) noexcept {
  const Descriptor& pipe = *request.descriptor;
  if (!pipe.nowait_is_proven) return false;
  const bool writes = request.action == Action::write || request.action == Action::write_pieces;
  return writes ? pipe.nosignal_works : request.action == Action::read;
}

class UringDriver final : public IoDriver {
 public:
  explicit UringDriver(const UringSettings& settings);

  void poll(std::optional<Duration> patience) noexcept override;
  void wake() noexcept override { eventfd_write(wakeup_->fd, 1); }

  int act(Request& request) noexcept override;
  int await_readiness(Request& request) noexcept override;
  void interrupt(Request& request) noexcept override;
  void take_back(Request& request) noexcept override;
  bool submit_queued() noexcept override { return ring_.submit(); }

 private:
  /// Queues the entry that `prepare(entry, fd, arguments...)` makes.
  template <class Prepare, class... Arguments>
  int queue(Request& request, Prepare prepare, Arguments... arguments) noexcept {
    io_uring_sqe& entry = ring_.next_entry();
    prepare(&entry, request.descriptor->fd, arguments...);
    entry.user_data = tag_of(request);
    return pending;
  }

  int act_on_socket(Request& request) noexcept;
  int act_on_file(Request& request) noexcept;
  int write(Request& request, std::uint64_t offset) noexcept;
  int act_on_path(Request& request) noexcept;
  int accept(Request& request) noexcept;
  int send(Request& request) noexcept;
  int receive(Request& request) noexcept;
  int finish_receive(Request& request, const Uring::Completion& completion) noexcept;
  void deliver(const Uring::Completion& completion) noexcept;
  void listen_for_wakeup() noexcept;

  Uring ring_;
  BufferRing buffers_;
  std::shared_ptr<OpenFile> wakeup_;
  bool listening_ = false;
};

UringDriver::UringDriver(const UringSettings& settings)
    : IoDriver(Backend::uring),
      ring_(settings),
      buffers_(ring_.native(), settings.buffer_ring ? settings.most_buffers : 0) {
  const int fd = eventfd(0, EFD_CLOEXEC);
  if (fd < 0) errno_error("set up", "io_uring").raise();
  wakeup_ = own(fd);
}

int UringDriver::act(Request& request) noexcept {
  if (request.descriptor->is_socket()) return act_on_socket(request);
  if (request.takes_path()) return act_on_path(request);
  const bool is_file = request.descriptor->kind == Descriptor::Kind::file;
  if (is_file && !request.reads_stream()) return act_on_file(request);
  const int result = is_file ? read_cached(request) : perform(request);
  return result == -EAGAIN && (is_file || ring_can_wait(request)) ? act_on_file(request) : result;
}

int UringDriver::act_on_socket(Request& request) noexcept {
  switch (request.action) {
    case Action::read:
    case Action::receive:
      return receive(request);
    case Action::write:
      return send(request);
    case Action::write_pieces:
      return queue(request, io_uring_prep_sendmsg, &static_cast<Pieces*>(request.data)->message,
                   unsigned{MSG_NOSIGNAL});
    case Action::receive_message:
      return queue(request, io_uring_prep_recvmsg, static_cast<msghdr*>(request.data), 0U);
    case Action::send_message:
      return queue(request, io_uring_prep_sendmsg, static_cast<msghdr*>(request.data),
                   unsigned{MSG_NOSIGNAL});
    case Action::accept:
      return accept(request);
    case Action::connect:
      return queue(request, io_uring_prep_connect, static_cast<sockaddr*>(request.data),
                   request.step_size());
    default:
      return perform(request);
  }
}

int UringDriver::act_on_file(Request& request) noexcept {
  const std::uint64_t offset = file_offset(request);
  switch (request.action) {
    case Action::read:
    case Action::read_at:
      return queue(request, io_uring_prep_read, request.rest(), request.step_size(), offset);
    case Action::receive: {
      Block& block = *static_cast<Block*>(request.data) = take_block();
      if (!block) return -ENOMEM;
      return queue(request, io_uring_prep_read, block.get(), request.step_size(), offset);
    }
    case Action::write:
    case Action::write_at:
    case Action::write_pieces:
      return write(request, offset);
    case Action::sync:
      return queue(request, io_uring_prep_fsync, 0U);
    default:
      return perform(request);
  }
}

int UringDriver::write(Request& request, std::uint64_t offset) noexcept {
  return queue(request, [&](io_uring_sqe* entry, int fd) {
    if (request.action == Action::write_pieces) {
      const msghdr& message = static_cast<Pieces*>(request.data)->message;
      io_uring_prep_writev(entry, fd, message.msg_iov, static_cast<unsigned>(message.msg_iovlen),
                           offset);
    } else {
      io_uring_prep_write(entry, fd, request.rest(), request.step_size(), offset);
    }
    if (request.descriptor->kind == Descriptor::Kind::device) entry->rw_flags = rwf_nosignal;
  });
}

int UringDriver::act_on_path(Request& request) noexcept {
  if (!ring_.can_take_paths()) return perform_on_pool(request);
  const auto& arguments = *static_cast<PathArguments*>(request.data);
  if (request.action == Action::open) {
    return queue(request, io_uring_prep_openat, arguments.path, arguments.flags,
                 arguments.permissions);
  }
  if (request.action == Action::remove)
    return queue(request, io_uring_prep_unlinkat, arguments.path, arguments.flags);
  return queue(request, [&arguments](io_uring_sqe* entry, int folder) {
    io_uring_prep_renameat(entry, folder, arguments.path, folder, arguments.new_path, 0);
  });
}

int UringDriver::accept(Request& request) noexcept {
  // Through the ring alone, a busy loop would take one client a turn however many were waiting.
  // A multishot request would take them all, with no regard for a limit on connections.
  if (!request.descriptor->blocks) {
    if (const int result = perform(request); result != -EAGAIN) return result;
  }
  auto& accepted = *static_cast<Accepted*>(request.data);
  return queue(request, io_uring_prep_accept, reinterpret_cast<sockaddr*>(&accepted.peer),
               &accepted.peer_size, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

int UringDriver::send(Request& request) noexcept {
  // Beside the copying of this much, a system call of its own costs less than a turn of the loop.
  if (request.done == 0 && request.size >= block_size) {
    if (const int result = perform(request); result != -EAGAIN) return result;
  }
  return queue(request, io_uring_prep_send, request.rest(), request.step_size(), MSG_NOSIGNAL);
}

int UringDriver::receive(Request& request) noexcept {
  const bool own_room = request.action == Action::read;
  if (!own_room && !buffers_.usable()) return perform(request);
  if (Descriptor& socket = *request.descriptor; socket.has_backlog) {
    const int result = perform(request);
    socket.has_backlog = result >= int{block_size};
    if (result != -EAGAIN) return result;
  }
  return queue(request, [&](io_uring_sqe* entry, int fd) {
    io_uring_prep_recv(entry, fd, own_room ? request.rest() : nullptr, request.step_size(), 0);
    if (request.descriptor->drained) entry->ioprio = IORING_RECVSEND_POLL_FIRST;
    if (!own_room) {
      entry->flags = IOSQE_BUFFER_SELECT;
      entry->buf_group = BufferRing::group;
    }
  });
}

int UringDriver::await_readiness(Request& request) noexcept {
  return queue(request, io_uring_prep_poll_add,
               request.writes() ? unsigned{POLLOUT} : unsigned{POLLIN});
}

// The cancel's own completion says nothing that the target's does not.
void UringDriver::interrupt(Request& request) noexcept {
  io_uring_sqe& entry = ring_.next_entry();
  io_uring_prep_cancel64(&entry, tag_of(request), 0);
  entry.user_data = Tag::ignored;
}

void UringDriver::take_back(Request& request) noexcept {
  if (request.descriptor->kind != Descriptor::Kind::file) interrupt(request);
  std::optional<Uring::Completion> completion;
  while (!(completion = ring_.extract(tag_of(request)))) {
    if (ring_.await_another()) continue;
    // The queue is full, so the oldest completion must make way. Its request goes on as usual.
    is_synchronous = false;
    deliver(ring_.pop());
    is_synchronous = true;
  }
  deliver(*completion);
}

void UringDriver::poll(std::optional<Duration> patience) noexcept {
  if (!listening_ && patience != Duration::zero()) listen_for_wakeup();
  ring_.exchange(patience);
  ring_.reap([this](const Uring::Completion& completion) { deliver(completion); });
}

void UringDriver::listen_for_wakeup() noexcept {
  // Nobody reads this. It is static because the request may outlive the driver.
  static eventfd_t count;
  io_uring_sqe& entry = ring_.next_entry();
  io_uring_prep_read(&entry, wakeup_->fd, &count, sizeof(count), 0);
  entry.user_data = Tag::wakeup;
  listening_ = true;
}

void UringDriver::deliver(const Uring::Completion& completion) noexcept {
  if (completion.tag <= Tag::wakeup) {
    if (completion.tag == Tag::wakeup) listening_ = false;
    return;
  }
  Request& request = *reinterpret_cast<Request*>(completion.tag);
  const bool received = request.reads_stream() && request.descriptor->is_socket();
  request.complete(received ? finish_receive(request, completion) : completion.result);
}

int UringDriver::finish_receive(Request& request, const Uring::Completion& completion) noexcept {
  Descriptor& socket = *request.descriptor;
  const int result = completion.result;
  const bool emptied = result > 0 && (completion.flags & IORING_CQE_F_SOCK_NONEMPTY) == 0;
  const bool polled_first = std::exchange(socket.drained, emptied && ring_.can_poll_first());
  socket.has_backlog = result >= int{block_size} && !emptied;

  if ((completion.flags & IORING_CQE_F_BUFFER) != 0) {
    const auto id = static_cast<std::uint16_t>(completion.flags >> IORING_CQE_BUFFER_SHIFT);
    Block block = buffers_.take(id);
    if (result > 0) *static_cast<Block*>(request.data) = std::move(block);
  }
  if (result == -ENOBUFS) buffers_.grow();

  // One that was cancelled while it polled is still owed a try.
  const bool untried = result == -ENOBUFS || (result == -ECANCELED && polled_first);
  return untried && !socket.closed() ? perform(request) : result;
}

}  // namespace

std::unique_ptr<IoDriver> make_uring_driver() {
  return std::make_unique<UringDriver>(uring_settings());
}

}  // namespace leat::detail
