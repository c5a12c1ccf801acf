#include "gzip.hpp"

#include <algorithm>
#include <bit>
#include <new>

namespace leat::http::detail {
namespace {

/// Added to the bits of the window, this asks for a gzip wrapper in place of zlib's own.
constexpr int gzip_wrapper = 16;

/// The smallest window in which a match can reach from the end of the body to its start.
int window_bits_for(std::optional<std::uint64_t> size) noexcept {
  constexpr std::uint64_t lookahead = 262;
  if (!size || *size >= 1U << MAX_WBITS) return MAX_WBITS;
  return std::min<int>(64 - std::countl_zero(*size + lookahead), MAX_WBITS);
}

void set_input(z_stream& stream, std::string_view bytes) noexcept {
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = static_cast<uInt>(bytes.size());
}

void set_output(z_stream& stream, char* room, std::size_t size) noexcept {
  stream.next_out = reinterpret_cast<Bytef*>(room);
  stream.avail_out = static_cast<uInt>(size);
}

}  // namespace

Compressor::Compressor(int level, std::optional<std::uint64_t> size) {
  const int window_bits = window_bits_for(size);
  // As many hash chains as the window has bytes, which is zlib's own choice for the largest.
  const int memory_level = window_bits - 7;
  if (deflateInit2(&stream_, level, Z_DEFLATED, window_bits + gzip_wrapper, memory_level,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
}

void Compressor::compress(std::string_view bytes, Flush flush, std::string& out) {
  set_input(stream_, bytes);
  const std::size_t step = bytes.size() / 2 + 256;
  do {
    out.resize(out.size() + step);
    set_output(stream_, out.data() + out.size() - step, step);
    deflate(&stream_, static_cast<int>(flush));
    out.resize(out.size() - stream_.avail_out);
  } while (stream_.avail_out == 0);
}

Decompressor::Decompressor() : room_(std::size_t{32} * 1024, '\0') {
  if (inflateInit2(&stream_, MAX_WBITS + gzip_wrapper) != Z_OK) throw std::bad_alloc();
}

void Decompressor::feed(std::string_view bytes) noexcept {
  set_input(stream_, bytes);
}

std::string_view Decompressor::next() {
  while (!failed_ && !(is_whole_ && stream_.avail_in == 0)) {
    set_output(stream_, room_.data(), room_.size());
    const int result = inflate(&stream_, Z_NO_FLUSH);
    if (result == Z_MEM_ERROR) throw std::bad_alloc();
    failed_ = result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR;
    is_whole_ = result == Z_STREAM_END;
    // Another member may follow.
    if (is_whole_) inflateReset(&stream_);
    const std::size_t size = room_.size() - stream_.avail_out;
    if (size > 0 || stream_.avail_in == 0) return {room_.data(), size};
  }
  return {};
}

}  // namespace leat::http::detail
