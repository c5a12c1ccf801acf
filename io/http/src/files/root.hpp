#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace leat::http::detail {

/// A descriptor, or the `errno` of the call that failed to give one.
class Opened {
 public:
  static Opened failure(int error) noexcept { return Opened(-error); }
  /// Takes what `open` has just returned.
  static Opened from(int result) noexcept;

  Opened(Opened&& other) noexcept : value_(other.release()) {}
  Opened& operator=(Opened&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Opened() {
    if (value_ >= 0) close(value_);
  }

  [[nodiscard]] int fd() const noexcept { return value_; }
  /// Zero if it is open.
  [[nodiscard]] int error() const noexcept { return value_ < 0 ? -value_ : 0; }
  int release() noexcept { return std::exchange(value_, -1); }

 private:
  explicit Opened(int value) noexcept : value_(value) {}

  int value_;
};

/// A folder that paths cannot leave. Its calls block, and are safe from any thread.
class Root {
 public:
  explicit Root(const std::string& path);

  /// Opens `path`, which must be as `normalize` leaves it, for reading. Symbolic links are followed
  /// as long as they end inside the root. The error is `ENOENT` for one that does not.
  [[nodiscard]] Opened open(std::string_view path) const;
  /// The status of what `path` names, which is a link's own. Empty if there is none, or if a link
  /// is on the way there from the root.
  [[nodiscard]] std::optional<struct stat> status_without_links(std::string_view path) const;

 private:
  /// Absolute. It may be a link that a release moves, so it is followed afresh each time.
  std::string path_;
};

}  // namespace leat::http::detail
