// Calls that take a path run on the blocking pool, on both backends: io_uring would give most of
// them to a thread too.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include <fmt/format.h>

#include <leat/io/file.hpp>
#include <leat/runtime/blocking.hpp>

#include "descriptor.hpp"

namespace leat {
namespace {

using detail::Descriptor;

int flags_of(OpenMode mode) noexcept {
  switch (mode) {
    case OpenMode::write:
      return O_WRONLY | O_CREAT | O_TRUNC;
    case OpenMode::append:
      return O_WRONLY | O_CREAT | O_APPEND;
    case OpenMode::update:
      return O_RDWR | O_CREAT;
    case OpenMode::create_new:
      return O_RDWR | O_CREAT | O_EXCL;
    default:
      return O_RDONLY;
  }
}

/// The kernel would stop at a NUL, and so act on another path than the caller checked.
detail::Error check_path(std::string_view call, std::string_view path) {
  if (path.find('\0') == std::string_view::npos) return {};
  return {detail::system_code(EINVAL), fmt::format("{} {:?} (a path holds no NUL)", call, path)};
}

Result<detail::Handle> open_now(const std::string& path, OpenMode mode, unsigned permissions) {
  if (detail::Error error = check_path("open", path)) return error;
  // Without O_NONBLOCK, opening a named pipe would wait for its other end, past any timeout.
  const int flags = flags_of(mode) | O_CLOEXEC | O_NOCTTY;
  const auto fd =
      static_cast<int>(TEMP_FAILURE_RETRY(open(path.c_str(), flags | O_NONBLOCK, permissions)));
  if (fd < 0) return detail::errno_error("open", path);

  detail::Handle handle = detail::wrap(fd, detail::Ownership::owned, path);
  if (handle->kind == Descriptor::Kind::file) {
    // Older versions of io_uring would answer EAGAIN for whatever is not cached.
    fcntl(fd, F_SETFL, flags);
  } else {
    // Polling first tells a named pipe that has had no writer yet from one that has ended.
    handle->blocks = true;
    handle->nowait_works = false;
  }
  return handle;
}

template <class F, class T = typename std::invoke_result_t<F&>>
Task<T> on_pool(F fn) {
  co_return co_await blocking(std::move(fn));
}

Task<Result<>> resize_file(const Descriptor* descriptor, std::uint64_t size) {
  if (descriptor == nullptr || descriptor->closed()) {
    co_return detail::Error(Errc::closed, "resize a file");
  }
  // Shared, so that closing the file meanwhile cannot give its number to another.
  const std::shared_ptr<detail::OpenFile> file = descriptor->file();
  const std::string name = descriptor->target();
  co_return co_await blocking([&]() -> Result<> {
    if (TEMP_FAILURE_RETRY(ftruncate(file->fd, static_cast<off_t>(size))) == 0) return {};
    return detail::errno_error("resize", name);
  });
}

}  // namespace

detail::Fallible<File> File::open(detail::Path path, OpenMode mode, unsigned permissions) {
  return detail::Fallible(on_pool([path = std::move(path), mode, permissions]() -> Result<File> {
    Result<detail::Handle> handle = open_now(path.text, mode, permissions);
    if (!handle) return handle.failure();
    return File(std::move(*handle));
  }));
}

detail::Fallible<> File::rename(detail::Path from, detail::Path to) {
  return detail::Fallible(on_pool([from = std::move(from), to = std::move(to)]() -> Result<> {
    const std::string both = fmt::format("{} to {}", from.text, to.text);
    if (detail::Error error = check_path("rename", both)) return error;
    if (std::rename(from.text.c_str(), to.text.c_str()) == 0) return {};
    return detail::errno_error("rename", both);
  }));
}

detail::Fallible<> File::remove(detail::Path path) {
  return detail::Fallible(on_pool([path = std::move(path)]() -> Result<> {
    if (detail::Error error = check_path("remove", path.text)) return error;
    if (std::remove(path.text.c_str()) == 0) return {};
    return detail::errno_error("remove", path.text);
  }));
}

File File::adopt(int fd) {
  return File(detail::wrap(fd, detail::Ownership::owned, fmt::format("descriptor {}", fd)));
}

detail::Fallible<> File::resize(std::uint64_t size) {
  return detail::Fallible(resize_file(descriptor(), size));
}

std::uint64_t File::size() const {
  struct stat status{};
  if (fstat(detail::fd_for("size of a file", descriptor()), &status) != 0) {
    detail::errno_error("size of", descriptor()->target()).raise();
  }
  return static_cast<std::uint64_t>(status.st_size);
}

}  // namespace leat
