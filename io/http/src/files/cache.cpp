#include "cache.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <utility>

namespace leat::http::detail {
namespace {

constexpr std::size_t most_files = 1024;
constexpr auto lifetime = std::chrono::seconds(1);

bool is_local(const Opened& file) noexcept {
  constexpr std::uint32_t zfs_magic = 0x2fc12fc1;
  constexpr std::array<std::uint32_t, 9> local{
      BTRFS_SUPER_MAGIC, EROFS_SUPER_MAGIC_V1,  EXT4_SUPER_MAGIC,
      F2FS_SUPER_MAGIC,  OVERLAYFS_SUPER_MAGIC, SQUASHFS_MAGIC,
      TMPFS_MAGIC,       XFS_SUPER_MAGIC,       zfs_magic};
  struct statfs system{};
  return fstatfs(file.fd(), &system) == 0 &&
         std::ranges::count(local, static_cast<std::uint32_t>(system.f_type)) > 0;
}

/// Some file systems stamp whole seconds, and a write is stamped before its bytes are in place.
bool has_settled(const struct stat& status) noexcept {
  using namespace std::chrono;
  const auto changed = seconds(status.st_ctim.tv_sec) + nanoseconds(status.st_ctim.tv_nsec);
  const milliseconds margin = status.st_ctim.tv_nsec == 0 ? 2s : 100ms;
  return system_clock::now().time_since_epoch() - changed > margin;
}

bool is_same(const struct stat& a, const struct stat& b) noexcept {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino && a.st_size == b.st_size &&
         a.st_ctim.tv_sec == b.st_ctim.tv_sec && a.st_ctim.tv_nsec == b.st_ctim.tv_nsec;
}

}  // namespace

bool FileCache::Candidate::is_being_joined() noexcept {
  const std::uint64_t finds = entry_->finds.load(std::memory_order_relaxed);
  return std::exchange(finds_seen_, finds) != finds && entry_->passed_check <= checks_before_;
}

bool FileCache::admits(const Opened& file, const struct stat& status) noexcept {
  return has_settled(status) && is_local(file);
}

void FileCache::keep(const std::string& path, CachedFile file) {
  auto entry = std::make_shared<Entry>(std::move(file));
  const Clock::time_point time = Clock::now();
  decltype(files_) expired;
  const std::lock_guard guard(mutex_);
  if (time >= expiry_) {
    expired.swap(files_);
    expiry_ = time + lifetime;
  }
  if (files_.size() < most_files) files_.insert_or_assign(path, std::move(entry));
}

FileCache::Candidate FileCache::find(const std::string& path) {
  Candidate candidate;
  const std::lock_guard guard(mutex_);
  const auto found = files_.find(path);
  if (found != files_.end() && Clock::now() < expiry_) {
    candidate.entry_ = found->second;
    candidate.checks_before_ = found->second->checks;
    candidate.finds_seen_ = found->second->finds.fetch_add(1, std::memory_order_relaxed) + 1;
  }
  return candidate;
}

const CachedFile* FileCache::confirm(const std::string& path, const Candidate& found) const {
  if (!found) return nullptr;
  Entry& entry = *found.entry_;
  if (entry.passed_check > found.checks_before_) return &entry.file;
  const std::uint64_t check = ++entry.checks;
  const std::optional<struct stat> status = root_.status_without_links(path);
  if (!status || !is_same(*status, entry.file.status)) return nullptr;
  entry.passed_check = check;
  return &entry.file;
}

}  // namespace leat::http::detail
