#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <filesystem>
#include <optional>
#include <random>
#include <tuple>

#include <fmt/format.h>

#include <leat/io/detail/polling.hpp>
#include <leat/io/file.hpp>
#include <leat/runtime/attempt.hpp>
#include <leat/runtime/blocking.hpp>
#include <leat/runtime/shield.hpp>
#include <leat/runtime/sleep.hpp>

#include "descriptor.hpp"
#include "drivers/io_driver.hpp"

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

/// Gives what the system call does. `name` is for errors.
Task<Result<std::size_t>> call_with_path(detail::Action action, std::string_view call,
                                         std::string_view name, detail::PathArguments arguments) {
  if (detail::Error error = check_path(call, name)) co_return error;
  if (detail::IoDriver::here() == nullptr) {
    // `simulate` has no driver.
    const int result = co_await blocking(detail::perform_on_path, action, arguments);
    if (result >= 0) co_return static_cast<std::size_t>(result);
    co_return detail::Error(detail::system_code(-result), fmt::format("{} {}", call, name));
  }
  const detail::Handle folder(new Descriptor(Descriptor::Kind::file, AT_FDCWD, nullptr));
  folder->set_name(name);
  co_return co_await attempt(detail::PathCall(folder.get(), action, &arguments));
}

detail::Handle wrap_opened(int fd, const std::string& path, int flags) {
  detail::Handle handle = detail::wrap(fd, detail::Ownership::owned, path);
  handle->is_foreign = false;
  if (handle->kind == Descriptor::Kind::file) {
    // Older versions of io_uring would answer EAGAIN for whatever is not cached.
    fcntl(fd, F_SETFL, flags);
    handle->file()->may_be_new = (flags & O_CREAT) != 0;
  } else {
    // Polling first tells a named pipe that has had no writer yet from one that has ended.
    handle->blocks = true;
    handle->nowait_works = false;
  }
  return handle;
}

Task<Result<detail::Handle>> open_handle(std::string path, OpenMode mode, unsigned permissions) {
  const int flags = flags_of(mode) | O_CLOEXEC | O_NOCTTY;
  // Without O_NONBLOCK, opening a named pipe would wait for its other end, past any timeout.
  const detail::PathArguments arguments{
      .path = path.c_str(), .flags = flags | O_NONBLOCK, .permissions = permissions};
  detail::PollingPauses pauses;
  while (true) {
    const Result<std::size_t> fd =
        co_await call_with_path(detail::Action::open, "open", path, arguments);
    if (fd) co_return wrap_opened(static_cast<int>(*fd), path, flags);
    // Not `std::errc`, which would also match the failure to start a thread.
    if (fd.error() != detail::system_code(EWOULDBLOCK)) co_return fd.failure();
    // Another process holds a lease on the file. The kernel has now asked for it back, and will
    // take it in the end, but no event says when.
    co_await sleep(pauses.next());
  }
}

Task<Result<>> rename_path(std::string from, std::string to) {
  const std::string both = fmt::format("{} to {}", from, to);
  const detail::PathArguments arguments{.path = from.c_str(), .new_path = to.c_str()};
  const auto renamed = co_await call_with_path(detail::Action::rename, "rename", both, arguments);
  co_return renamed.failure();
}

Task<Result<>> remove_path(std::string path) {
  detail::PathArguments arguments{.path = path.c_str()};
  auto removed = co_await call_with_path(detail::Action::remove, "remove", path, arguments);
  if (removed.error() == std::errc::is_a_directory) {
    arguments.flags = AT_REMOVEDIR;
    removed = co_await call_with_path(detail::Action::remove, "remove", path, arguments);
  }
  co_return removed.failure();
}

/// Where the file is now, in spite of links, renames and changes of the working folder.
std::string folder_of(const Descriptor& file) {
  std::string path(PATH_MAX, '\0');
  const std::string link = fmt::format("/proc/self/fd/{}", file.fd);
  const ssize_t size = readlink(link.c_str(), path.data(), path.size());
  path = size > 0 ? path.substr(0, static_cast<std::size_t>(size)) : file.target();
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash + 1);
}

Task<Result<>> sync_folder(std::string path) {
  const Result<detail::Handle> folder = co_await open_handle(std::move(path), OpenMode::read, 0);
  Result<> synced = folder.failure();
  if (folder) synced = co_await attempt(detail::Perform(folder->get(), detail::Action::sync));
  // Nothing can be done for a folder that is gone or may not be read, or on a file system that
  // cannot sync one.
  const std::error_code code = synced.error();
  const bool is_impossible = code == std::errc::no_such_file_or_directory ||
                             code == std::errc::permission_denied ||
                             code == std::errc::invalid_argument;
  co_return is_impossible ? Result<>() : synced;
}

Task<Result<>> sync_file(Descriptor* file) {
  // The `File` may be destroyed during the first wait, and only this is then left.
  const std::shared_ptr<detail::OpenFile> open_file = file != nullptr ? file->file() : nullptr;
  const bool may_be_new = open_file && open_file->may_be_new;
  std::string folder = may_be_new ? folder_of(*file) : "";
  Result<> synced = co_await attempt(detail::Perform(file, detail::Action::sync));
  if (!synced || !may_be_new) co_return synced;
  synced = co_await shield(sync_folder(std::move(folder)));
  open_file->may_be_new = !synced;
  co_return synced;
}

/// What a `save` replaces.
struct SaveTarget {
  std::filesystem::path path;
  /// Empty if there is no such file yet.
  std::optional<struct stat> status;
};

SaveTarget find_save_target(const std::string& path) {
  if (const detail::Error error = check_path("save", path)) error.raise();
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    if (errno != ENOENT) detail::errno_error("save", path).raise();
    return {std::filesystem::absolute(path), std::nullopt};
  }
  if (!S_ISREG(status.st_mode)) {
    detail::fail(Errc::misuse, fmt::format("save {} (it is no regular file)", path));
  }
  return {std::filesystem::canonical(path), status};
}

Task<> write_draft(const std::string& path, const SaveTarget& target, const std::string& bytes) {
  // Private at first, since the file that it replaces may be.
  const detail::Handle draft = co_await detail::Fallible(
      open_handle(path, OpenMode::create_new, target.status ? 0600 : 0666));
  if (target.status) {
    // Only root may give a file away, and some file systems have no permissions.
    std::ignore = fchown(draft->fd, target.status->st_uid, target.status->st_gid);
    fchmod(draft->fd, target.status->st_mode & ACCESSPERMS);
  }
  co_await detail::Perform(draft.get(), detail::Action::write, Bytes(bytes));
  co_await detail::Perform(draft.get(), detail::Action::sync);
}

Task<> save_file(std::string path, std::string bytes) {
  const SaveTarget target = co_await blocking(find_save_target, path);
  const std::string folder = target.path.parent_path();
  std::random_device random;
  const std::string draft = fmt::format("{}/.leat-{:08x}{:08x}", folder, random(), random());
  Result<> saved = co_await attempt(write_draft(draft, target, bytes));
  if (saved) saved = co_await attempt(File::rename(draft, target.path));
  if (saved) {
    saved = co_await sync_folder(folder);
  } else {
    // Not through the ring, which needs memory: the lack of that may be the failure.
    unlink(draft.c_str());
  }
  if (saved) co_return;
  // The kernel's errors would name the draft, which the caller does not know.
  if (saved.error().category() != std::system_category()) saved.failure().raise();
  detail::fail(saved.error(), fmt::format("save {}", path));
}

std::uint64_t seek_file(const Descriptor* file, std::uint64_t offset, int from) {
  const off_t position = lseek(detail::fd_for("seek", file), static_cast<off_t>(offset), from);
  if (position < 0) detail::errno_error("seek in", file->target()).raise();
  return static_cast<std::uint64_t>(position);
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
  static constexpr auto open_file = [](Task<Result<detail::Handle>> opening) -> Task<Result<File>> {
    Result<detail::Handle> handle = co_await std::move(opening);
    if (!handle) co_return handle.failure();
    co_return File(std::move(*handle));
  };
  return detail::Fallible(open_file(open_handle(std::move(path.text), mode, permissions)));
}

detail::Fallible<> File::rename(detail::Path from, detail::Path to) {
  return detail::Fallible(rename_path(std::move(from.text), std::move(to.text)));
}

detail::Fallible<> File::remove(detail::Path path) {
  return detail::Fallible(remove_path(std::move(path.text)));
}

Task<> File::save(detail::Path path, std::string bytes) {
  co_await shield(save_file(std::move(path.text), std::move(bytes)));
}

File File::adopt(int fd) {
  return File(detail::wrap(fd, detail::Ownership::owned, fmt::format("descriptor {}", fd)));
}

detail::Fallible<> File::resize(std::uint64_t size) {
  return detail::Fallible(resize_file(descriptor(), size));
}

detail::Fallible<> File::sync() {
  return detail::Fallible(sync_file(descriptor()));
}

void File::seek(std::uint64_t position) {
  seek_file(descriptor(), position, SEEK_SET);
}

std::uint64_t File::position() const {
  return seek_file(descriptor(), 0, SEEK_CUR);
}

std::uint64_t File::size() const {
  struct stat status{};
  if (fstat(detail::fd_for("size of a file", descriptor()), &status) != 0) {
    detail::errno_error("size of", descriptor()->target()).raise();
  }
  return static_cast<std::uint64_t>(status.st_size);
}

}  // namespace leat
