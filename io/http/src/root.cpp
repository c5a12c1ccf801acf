// A file is only ever opened by walking down from the root's descriptor, one name at a time and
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

}  // namespace

Opened Opened::from(int result) noexcept {
  return Opened(result >= 0 ? result : -errno);
}

Root::Root(const std::string& path)
    : folder_(Opened::from(::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC))) {
  if (folder_.error() != 0) {
    leat::detail::fail({folder_.error(), std::system_category()}, "open the folder " + path);
  }
  path_ = std::filesystem::canonical(path);
  if (path_ == "/") path_.clear();
}

Opened Root::open(std::string_view path) const {
  Opened opened = open_without_links(path);
  if (opened.error() != ELOOP && opened.error() != ENOTDIR) return opened;

  std::error_code error;
  const std::string resolved = std::filesystem::canonical(path_ + std::string(path), error);
  // Any other error would tell the client something about what is outside.
  if (error || !(resolved + '/').starts_with(path_ + '/')) return Opened::failure(ENOENT);
  return open_without_links(std::string_view(resolved).substr(path_.size()));
}

Opened Root::open_without_links(std::string_view path) const {
  take_until(path, '/');
  if (path.empty()) path = ".";
  Opened opened = Opened::failure(ENOENT);
  for (int parent = folder_.fd(); !path.empty(); parent = opened.fd()) {
    const std::string name(take_until(path, '/'));
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const int purpose = path.empty() ? O_RDONLY | O_NONBLOCK | O_NOCTTY : O_PATH | O_DIRECTORY;
    opened = open_in(parent, name, purpose | O_NOFOLLOW | O_CLOEXEC);
    if (opened.error() != 0) break;
  }
  return opened;
}

}  // namespace leat::http::detail
