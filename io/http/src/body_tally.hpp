#pragma once

#include <cstdint>
#include <optional>

#include <leat/runtime/error.hpp>

namespace leat::http::detail {

/// Holds a producer to what `BodyWriter` asks of it, in any version of HTTP.
class BodyTally {
 public:
  explicit BodyTally(std::optional<std::uint64_t> length) noexcept : length_(length) {}

  /// False if there is nothing to write. Otherwise `end_write` follows, unless the write is torn.
  [[nodiscard]] bool begin_write(std::size_t size) {
    if (mid_write_) {
      leat::detail::fail(Errc::closed, "write a body while an earlier write is unfinished");
    }
    if (length_ && size > *length_ - written_) {
      leat::detail::fail(Errc::misuse, "write more of a body than the length that was announced");
    }
    mid_write_ = size > 0;
    return mid_write_;
  }

  void end_write(std::size_t size) noexcept {
    written_ += size;
    mid_write_ = false;
  }

  /// For when the producer has returned.
  void check_whole() const {
    if (mid_write_ || length_.value_or(written_) != written_) {
      leat::detail::fail(Errc::truncated, "end a body");
    }
  }

  [[nodiscard]] std::uint64_t written() const noexcept { return written_; }

  [[noreturn]] static void fail_for_lost_peer() {
    leat::detail::fail(Errc::closed, "write a body to a peer that is gone or too slow");
  }

 private:
  std::optional<std::uint64_t> length_;
  std::uint64_t written_ = 0;
  bool mid_write_ = false;
};

}  // namespace leat::http::detail
