#include "descriptor.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include <fmt/format.h>

#include <leat/runtime/detail/accepted_connections.hpp>
#include <leat/runtime/unwinding.hpp>

#include "drivers/io_driver.hpp"
#include "processes/child_pipe.hpp"
#include "sockets/closer.hpp"

namespace leat::detail {
namespace {

Descriptor::Kind kind_of(int fd, const struct stat& status) noexcept {
  if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode) || S_ISDIR(status.st_mode)) {
    return Descriptor::Kind::file;
  }
  if (!S_ISSOCK(status.st_mode)) return Descriptor::Kind::device;
  int protocol = 0;
  socklen_t size = sizeof(protocol);
  getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &size);
  return protocol == IPPROTO_TCP ? Descriptor::Kind::tcp : Descriptor::Kind::socket;
}

}  // namespace

OpenFile::~OpenFile() {
  ::close(fd);
  if (is_accepted_) accepted_connections.fetch_sub(1, std::memory_order_relaxed);
}

void OpenFile::count_as_accepted() noexcept {
  is_accepted_ = true;
  accepted_connections.fetch_add(1, std::memory_order_relaxed);
}

std::shared_ptr<OpenFile> own(int fd) {
  try {
    return std::make_shared<OpenFile>(fd);
  } catch (...) {
    ::close(fd);
    throw;
  }
}

List<Request>& Descriptor::queue_of(const Request& request) noexcept {
  if (request.action < Action::write) return reads_;
  return request.writes() ? writes_ : others_;
}

bool Descriptor::idle() const noexcept {
  return reads_.empty() && writes_.empty() && others_.empty();
}

void Descriptor::check_loop() noexcept {
  tie_.check(!idle(), "a stream, listener, socket, file or FdWatch");
}

bool Descriptor::enter(Request& request) noexcept {
  check_loop();
  List<Request>& queue = queue_of(request);
  const bool its_turn = queue.empty() || &queue == &others_;
  queue.push_back(request);
  return its_turn;
}

void Descriptor::leave(Request& request) noexcept {
  List<Request>& queue = queue_of(request);
  request.unlink();
  while (!queue.empty() && queue.front().phase_ == Request::Phase::queued &&
         queue.front().begin_turn()) {
    queue.pop_front().wake();
  }
  if (closed_ && idle()) [[unlikely]] {
    let_go_of_file();
    if (released_) delete this;
  }
}

void Descriptor::share_with_child(bool as_input) noexcept {
  if (!file_) return;
  file_->is_shared = true;
  file_->input_is_shared |= as_input;
  if (is_foreign) return;
  fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) & ~O_NONBLOCK);
  read_flags();
}

void Descriptor::read_flags() noexcept {
  const int flags = fcntl(fd, F_GETFL);
  blocks = (flags & O_NONBLOCK) == 0;
  appends = (flags & O_APPEND) != 0;
  writes_may_wait = blocks && is_terminal;
  // With `O_DIRECT`, even a read that is told not to wait does so for the disk.
  if (writes_may_wait || (flags & O_DIRECT) != 0) nowait_works = false;
}

void Descriptor::close() noexcept {
  check_loop();
  if (std::exchange(closed_, true)) return;
  declare(Ending::whole);
  if (!idle()) {
    // Closing the descriptor would not end the requests: the kernel holds its own reference.
    if (!reads_.empty()) reads_.front().interrupt();
    if (!writes_.empty()) writes_.front().interrupt();
    // A step on another thread may still look the number up, which must not be reused until then.
    const bool on_thread =
        kind == Kind::file || (!writes_.empty() && writes_.front().pool_step != nullptr);
    if (on_thread || !IoDriver::here()->submit_queued()) return;
  }
  let_go_of_file();
}

void Descriptor::let_go_of_file() noexcept {
  std::shared_ptr<OpenFile> file = std::move(file_);
  if (!file) return;
  if (child_pipe) {
    std::exchange(child_pipe, nullptr)->end(std::move(file), ending);
  } else if (ending == Ending::part && kind == Kind::tcp) {
    end_with_reset(std::move(file));
  } else if (ending != Ending::none) {
    end_cleanly(std::move(file), kind);
  }
}

void Descriptor::release() noexcept {
  if (failed_or_cancelled() || torn || !writes_.empty()) declare(Ending::part);
  close();
  released_ = true;
  if (idle()) delete this;
}

void ReleaseDescriptor::operator()(Descriptor* descriptor) const noexcept {
  descriptor->release();
}

void Resource::close() noexcept {
  if (handle_) handle_->close();
}

bool Resource::is_open() const noexcept {
  return handle_ && !handle_->closed();
}

int Resource::native_handle() const noexcept {
  return is_open() ? handle_->fd : -1;
}

Handle make_handle(Descriptor::Kind kind, int fd) {
  std::shared_ptr<OpenFile> file = own(fd);
  return Handle(new Descriptor(kind, fd, std::move(file)));
}

Handle wrap(int fd, Ownership ownership, std::string_view name) {
  struct stat status{};
  const int error = fstat(fd, &status) == 0 ? 0 : errno;
  std::shared_ptr<OpenFile> file;
  if (ownership == Ownership::owned && error != EBADF) {
    file = own(fd);
    fcntl(fd, F_SETFD, FD_CLOEXEC);
  }
  if (error != 0) fail(system_code(error), fmt::format("use {}", name));
  Handle handle(new Descriptor(kind_of(fd, status), fd, std::move(file)));
  handle->is_foreign = true;
  handle->is_terminal = S_ISCHR(status.st_mode) && isatty(fd) == 1;
  handle->read_flags();
  handle->set_name(name);
  return handle;
}

std::pair<Handle, Handle> wrap_both(int first, int second, std::string_view name) {
  Handle one;
  try {
    one = wrap(first, Ownership::owned, name);
  } catch (...) {
    ::close(second);
    throw;
  }
  Handle other = wrap(second, Ownership::owned, name);
  one->is_foreign = other->is_foreign = false;
  return {std::move(one), std::move(other)};
}

int fd_for(std::string_view call, const Descriptor* descriptor) {
  if (descriptor == nullptr || descriptor->closed()) fail(Errc::closed, call);
  return descriptor->fd;
}

Error errno_error(std::string_view call, std::string_view target) {
  const std::error_code code = system_code(errno);
  return {code, fmt::format("{} {}", call, target)};
}

}  // namespace leat::detail
