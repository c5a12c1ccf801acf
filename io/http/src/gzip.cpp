#include "gzip.hpp"

#include <new>

namespace leat::http::detail {
namespace {

/// The largest window, and a gzip wrapper in place of zlib's own.
constexpr int gzip_format = MAX_WBITS + 16;
constexpr int usual_memory_level = 8;

void set_input(z_stream& stream, std::string_view bytes) noexcept {
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = static_cast<uInt>(bytes.size());
}

void set_output(z_stream& stream, char* room, std::size_t size) noexcept {
  stream.next_out = reinterpret_cast<Bytef*>(room);
  stream.avail_out = static_cast<uInt>(size);
}

}  // namespace

Compressor::Compressor(int level) {
  if (deflateInit2(&stream_, level, Z_DEFLATED, gzip_format, usual_memory_level,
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
  if (inflateInit2(&stream_, gzip_format) != Z_OK) throw std::bad_alloc();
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
