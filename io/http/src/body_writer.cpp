#include <fmt/format.h>

#include <leat/http/response.hpp>

#include "output.hpp"
#include "text.hpp"

namespace leat::http {

using leat::detail::fail;

Task<> BodyWriter::write(Bytes bytes) {
  if (mid_write_) fail(Errc::closed, "write a response while an earlier write is unfinished");
  if (remaining_ && bytes.size() > *remaining_) {
    fail(Errc::misuse, "write more of a response than the length that was announced");
  }
  // An empty chunk would end the body.
  if (bytes.empty()) co_return;
  if (remaining_) *remaining_ -= bytes.size();

  mid_write_ = true;
  std::string_view rest(bytes.data(), bytes.size());
  if (chunked_) {
    output_.append(fmt::format("{:x}\r\n", rest.size()));
    if (output_.has_room_for(rest.size())) {
      output_.append(rest);
    } else {
      co_await output_.flush(rest);
    }
    rest = detail::crlf;
  }
  co_await output_.flush(rest);
  if (output_.broken()) fail(Errc::closed, "write a response to a client that is gone or too slow");
  mid_write_ = false;
}

void BodyWriter::finish() {
  if (mid_write_ || remaining_.value_or(0) != 0) fail(Errc::truncated, "end a response");
  if (chunked_) output_.append("0\r\n\r\n");
}

}  // namespace leat::http
