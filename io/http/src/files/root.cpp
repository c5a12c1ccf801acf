// A file is only ever opened by walking down from the root, one name at a time and
// through no link. So a link that is swapped in after a check cannot lead outside. `openat2` would
// do the walk in one call, but it refuses absolute links, and some sandboxes refuse it.

#include "root.hpp"

#include <fcntl.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <thread>

#include <leat/runtime/error.hpp>

#include "text.hpp"

namespace leat::http::detail {
namespace {

/// Waits out another process's lease on the file. The first try makes the kernel ask for it back,
/// and by default the kernel takes it after 45 s.
Opened open_in(int folder, const std::string& name, int flags) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (true) {
    Opened opened = Opened::from(openat(folder, name.c_str(), flags));
    if (opened.error() != EWOULDBLOCK || std::chrono::steady_clock::now() >= end) return opened;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

int flags_for(bool is_last_name) noexcept {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int purpose = is_last_name ? O_RDONLY | O_NONBLOCK | O_NOCTTY : O_PATH | O_DIRECTORY;
  return purpose | O_NOFOLLOW | O_CLOEXEC;
}

Opened open_without_links(const std::string& root, std::string_view path) {
  take_until(path, '/');
  if (path.empty()) path = ".";
  // The root itself may be reached through links, so it is opened together with the first name.
  const std::string first = root + '/' + std::string(take_until(path, '/'));
  Opened opened = open_in(AT_FDCWD, first, flags_for(path.empty()));
  while (!path.empty() && opened.error() == 0) {
    const std::string name(take_until(path, '/'));
    opened = open_in(opened.fd(), name, flags_for(path.empty()));
  }
  return opened;
}

}  // namespace

Opened Opened::from(int result) noexcept {
  return Opened(result >= 0 ? result : -errno);
}

Root::Root(const std::string& path) {
  const Opened folder = Opened::from(::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (folder.error() != 0) {
    leat::detail::fail({folder.error(), std::system_category()}, "open the folder " + path);
  }
  path_ = std::filesystem::absolute(path);
}

Opened Root::open(std::string_view path) const {
  Opened opened = open_without_links(path_, path);
  if (opened.error() != ELOOP && opened.error() != ENOTDIR) return opened;

  // Any other error than ENOENT would tell the client something about what is outside.
  std::error_code error;
  const std::string root = std::filesystem::canonical(path_, error);
  if (error) return Opened::failure(ENOENT);
  const std::string prefix = root == "/" ? "" : root;
  const std::string resolved = std::filesystem::canonical(prefix + std::string(path), error);
  if (error || !(resolved + '/').starts_with(prefix + '/')) return Opened::failure(ENOENT);
  return open_without_links(root, std::string_view(resolved).substr(prefix.size()));
}

std::optional<struct stat> Root::status_without_links(std::string_view path) const {
  std::string whole;
  whole.reserve(path_.size() + path.size());
  whole = path_;
  struct stat status{};
  for (take_until(path, '/'); !path.empty();) {
    whole.append("/").append(take_until(path, '/'));
    if (lstat(whole.c_str(), &status) != 0) return std::nullopt;
    if (!path.empty() && !S_ISDIR(status.st_mode)) return std::nullopt;
  }
  return status;
}

}  // namespace leat::http::detail
