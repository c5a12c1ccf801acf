#include "body_writer.hpp"

#include <fmt/format.h>

#include "text.hpp"

namespace leat::http::detail::http1 {

using leat::detail::fail;

FramingWriter::FramingWriter(Output& output, bool chunked,
                             std::optional<std::uint64_t> length) noexcept
    : output_(output), length_(length), chunked_(chunked) {}

Task<> FramingWriter::send(const Body& body) {
  // The first piece may be long in coming.
  if (body.is_streamed()) co_await flush();
  co_await body.write_to(*this);
  if (mid_write_ || length_.value_or(written_) != written_) fail(Errc::truncated, "end a body");
  if (!chunked_) co_return;
  output_.withdraw_spare();
  output_.append("0\r\n");
  output_.append(end_to_end(trailers_).lines());
  output_.append(crlf);
}

Task<> FramingWriter::write(Bytes bytes) {
  if (mid_write_) fail(Errc::closed, "write a body while an earlier write is unfinished");
  if (length_ && bytes.size() > *length_ - written_) {
    fail(Errc::misuse, "write more of a body than the length that was announced");
  }
  // An empty chunk would end the body.
  if (bytes.empty()) co_return;

  mid_write_ = true;
  std::string_view rest(bytes.data(), bytes.size());
  if (chunked_) {
    output_.withdraw_spare();
    output_.append(fmt::format("{:x}\r\n", rest.size()));
    if (output_.has_room_for(rest.size())) {
      output_.append(rest);
    } else {
      co_await output_.flush(rest);
    }
    rest = crlf;
  }
  co_await flush(rest);
  written_ += bytes.size();
  mid_write_ = false;
}

Task<> FramingWriter::flush(std::string_view tail) {
  co_await output_.flush(tail);
  if (output_.broken()) fail(Errc::closed, "write a body to a peer that is gone or too slow");
  // A chunk's size may begin with zeros. Some parsers take only 16 digits in all.
  if (chunked_) output_.offer_spare("000000");
}

}  // namespace leat::http::detail::http1
