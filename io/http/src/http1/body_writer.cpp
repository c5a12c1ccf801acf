#include "body_writer.hpp"

#include <fmt/format.h>

#include "text.hpp"

namespace leat::http::detail::http1 {

FramingWriter::FramingWriter(Output& output, bool chunked,
                             std::optional<std::uint64_t> length) noexcept
    : output_(output), tally_(length), chunked_(chunked) {}

Task<> FramingWriter::send(const Body& body) {
  // The first piece may be long in coming.
  if (body.is_streamed()) co_await flush();
  co_await body.write_to(*this);
  tally_.check_whole();
  if (!chunked_) co_return;
  output_.withdraw_spare();
  output_.append("0\r\n");
  output_.append(end_to_end(trailers_).lines());
  output_.append(crlf);
}

Task<> FramingWriter::write(Bytes bytes) {
  // An empty chunk would end the body.
  if (!tally_.begin_write(bytes.size())) co_return;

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
  tally_.end_write(bytes.size());
}

Task<> FramingWriter::flush(std::string_view tail) {
  co_await output_.flush(tail);
  if (output_.broken()) BodyTally::fail_for_lost_peer();
  // A chunk's size may begin with zeros. Some parsers take only 16 digits in all.
  if (chunked_) output_.offer_spare("000000");
}

}  // namespace leat::http::detail::http1
