#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include <leat/runtime/detail/compiler.hpp>

namespace leat {

namespace detail {

inline constexpr std::size_t block_size = std::size_t{32} * 1024;

struct RecycleBlock {
  void operator()(char* block) const noexcept;
};

/// `block_size` bytes. A loop keeps some for reuse, but each is an ordinary heap block, so that any
/// thread may free it at any time, and holding one takes nothing from anybody else.
using Block = std::unique_ptr<char, RecycleBlock>;

/// Null if there is no memory.
Block take_block() noexcept;

}  // namespace detail

/// The bytes that one `receive` gave: a contiguous range of up to 32 KiB of `char`.
/// It may be kept for any time, and destroyed on any thread, even after `run` has returned.
/// One of up to 4 KiB takes only its own size in memory, and any other takes all 32 KiB.
class Buffer {
 public:
  Buffer() = default;
  /// A few bytes are copied out of `block`, so that keeping them takes little memory.
  Buffer(detail::Block block, std::size_t size) noexcept;
  Buffer(Buffer&& other) noexcept
      : bytes_(std::move(other.bytes_)), size_(std::exchange(other.size_, 0)) {}
  ~Buffer() = default;

  Buffer& operator=(Buffer&& other) noexcept {
    bytes_ = std::move(other.bytes_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  /// True at the end of the stream.
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] char* data() noexcept { return bytes_.get(); }
  [[nodiscard]] const char* data() const noexcept { return bytes_.get(); }
  [[nodiscard]] char* begin() noexcept { return data(); }
  [[nodiscard]] const char* begin() const noexcept { return data(); }
  [[nodiscard]] char* end() noexcept { return data() + size_; }
  [[nodiscard]] const char* end() const noexcept { return data() + size_; }
  [[nodiscard]] std::string_view view() const noexcept [[clang::lifetimebound]] {
    return {data(), size_};
  }

 private:
  struct Free {
    void operator()(char* bytes) const noexcept;
    bool is_block;
  };

  std::unique_ptr<char, Free> bytes_{nullptr, Free{false}};
  std::size_t size_ = 0;
};

}  // namespace leat
