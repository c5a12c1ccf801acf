#pragma once

// Small files that were read a moment ago. With them a busy server neither opens a file nor changes
// threads for each request.
//
// Invariants:
// - A copy is given out only after the file's status has been seen to be the same, by its name.
// - Any later change of the file changes that status, since a copy is kept only once the clock that
//   stamps files has moved on. Writes through `mmap` are the exception, until the copy expires.
// - Reading the status does not wait for a disk or a network: the file is local, and its inode was
//   in use within the last second.

#include <sys/stat.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include <leat/http/headers.hpp>

#include "conditions.hpp"
#include "root.hpp"

namespace leat::http::detail {

struct CachedFile {
  struct stat status;
  Version version;
  /// Those of a 200.
  Headers headers;
  std::string bytes;
};

/// Safe from any thread. Paths are as `Root::open` takes them.
class FileCache {
 public:
  explicit FileCache(const Root& root) noexcept : root_(root) {}

  /// Whether a file with that status may be kept. Ask before reading it.
  static bool admits(const Opened& file, const struct stat& status) noexcept;
  void keep(const std::string& path, std::shared_ptr<const CachedFile> file);
  /// Null unless `path` still names the file that was kept, and that has not changed.
  [[nodiscard]] std::shared_ptr<const CachedFile> find(const std::string& path);

 private:
  using Clock = std::chrono::steady_clock;

  const Root& root_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<const CachedFile>> files_;
  /// All of them expire together, so that no order has to be kept.
  Clock::time_point expiry_{};
};

}  // namespace leat::http::detail
