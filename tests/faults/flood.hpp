#pragma once

#include <span>
#include <string>
#include <utility>

#include <leat/runtime/task.hpp>

namespace faults {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

/// A peer that sends `start`, and then `pattern` for ever.
class Flood {
 public:
  Flood(std::string start, const std::string& pattern) : start_(std::move(start)) {
    while (run_.size() < 16 * kib) run_ += pattern;
  }

  leat::Task<std::size_t> read(std::span<char> room) {
    const std::size_t size =
        taken < start_.size()
            ? start_.copy(room.data(), room.size(), taken)
            : run_.copy(room.data(), room.size(), (taken - start_.size()) % run_.size());
    taken += size;
    co_return size;
  }

  leat::Task<> write(std::span<const char> bytes) {
    replies.append(bytes.data(), bytes.size());
    co_return;
  }

  /// How many of its bytes have been read, which tells how quickly it was refused.
  std::size_t taken = 0;
  std::string replies;

 private:
  std::string start_;
  std::string run_;
};

}  // namespace faults
