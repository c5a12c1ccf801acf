#pragma once

// Small files that were read a moment ago. With them a busy server neither opens a file nor changes
// threads for each request.
//
// Invariants:
// - A copy is used only if the file's status, found by its name, has been seen to be the same since
//   the request came. Requests that come together share one such check.
// - Any later change of the file changes that status, since a copy is kept only once the clock that
//   stamps files has moved on. Writes through `mmap` are the exception, until the copy expires.
// - Reading the status does not wait for a disk or a network: the file is local, and its inode was
//   in use within the last second.

#include <sys/stat.h>

#include <atomic>
#include <chrono>
#include <cstdint>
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
  struct Entry;

 public:
  /// A copy that may be out of date.
  class Candidate {
   public:
    explicit operator bool() const noexcept { return entry_ != nullptr; }
    /// Whether other requests have found the file since this was last asked, and none has checked
    /// it yet. More may then be about to, and one check would do for all.
    [[nodiscard]] bool is_being_joined() noexcept;

   private:
    friend FileCache;

    std::shared_ptr<Entry> entry_;
    std::uint64_t checks_before_ = 0;
    std::uint64_t finds_seen_ = 0;
  };

  explicit FileCache(const Root& root) noexcept : root_(root) {}

  /// Whether a file with that status may be kept. Ask before reading it.
  static bool admits(const Opened& file, const struct stat& status) noexcept;
  void keep(const std::string& path, CachedFile file);
  [[nodiscard]] Candidate find(const std::string& path);
  /// Null unless `path` has been seen, since `find`, to name the same file with no change. The
  /// result lasts as long as the candidate.
  [[nodiscard]] const CachedFile* confirm(const std::string& path, const Candidate& found) const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    explicit Entry(CachedFile kept) noexcept : file(std::move(kept)) {}

    const CachedFile file;
    /// Only a hint, so it is relaxed.
    std::atomic<std::uint64_t> finds = 0;
    /// Checks are numbered as they begin.
    std::atomic<std::uint64_t> checks = 0;
    std::atomic<std::uint64_t> passed_check = 0;
  };

  const Root& root_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<Entry>> files_;
  /// All of them expire together, so that no order has to be kept.
  Clock::time_point expiry_{};
};

}  // namespace leat::http::detail
