#pragma once

// zlib, behind two classes that give their output a piece at a time.

#include <zlib.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace leat::http::detail {

class Compressor {
 public:
  /// How much of the input so far the output must stand for.
  enum class Flush { no = Z_NO_FLUSH, all_so_far = Z_SYNC_FLUSH, end = Z_FINISH };

  /// Setting up a full window costs more than compressing a small body, so give its size if known.
  explicit Compressor(int level, std::optional<std::uint64_t> size = {});
  Compressor(const Compressor&) = delete;
  Compressor& operator=(const Compressor&) = delete;
  ~Compressor() { deflateEnd(&stream_); }

  /// Appends to `out`. `bytes` must be less than 4 GiB.
  void compress(std::string_view bytes, Flush flush, std::string& out);

 private:
  z_stream stream_{};
};

class Decompressor {
 public:
  Decompressor();
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() { inflateEnd(&stream_); }

  /// Only once `next` has given nothing. `bytes` must last until it does so again.
  void feed(std::string_view bytes) noexcept;
  /// Up to 32 KiB, which last until the next call. Empty if it needs input, or has `failed`.
  std::string_view next();

  [[nodiscard]] bool failed() const noexcept { return failed_; }
  /// Whether the input may end here.
  [[nodiscard]] bool is_whole() const noexcept { return is_whole_; }

 private:
  z_stream stream_{};
  std::string room_;
  bool failed_ = false;
  bool is_whole_ = true;
};

}  // namespace leat::http::detail
