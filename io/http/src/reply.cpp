#include "reply.hpp"

#include <fmt/format.h>

#include "date.hpp"
#include "text.hpp"

namespace leat::http::detail {
namespace {

void append_number(Output& output, std::uint64_t number) {
  const fmt::format_int digits(number);
  output.append({digits.data(), digits.size()});
}

}  // namespace

Reply::Reply(const Head& request, const Response& response, bool may_keep_alive) noexcept
    : response_(response),
      is_http_1_0_(request.is_http_1_0),
      describes_body_(response.status_ != 204 && response.status_ != 304),
      sends_body_(describes_body_ && request.method != "HEAD"),
      length_(is_streamed(response) ? response.streamed_length_ : response.body_.size()) {
  // HTTP/1.0 has no chunks, so there only the end of the stream can end such a body.
  const bool ends_with_stream = sends_body_ && !length_ && is_http_1_0_;
  keeps_alive_ = may_keep_alive && request.keep_alive && !response.closes_ && !ends_with_stream;
}

bool Reply::append_to(Output& output) const {
  append_head(output);
  if (!sends_body_) return true;
  if (is_streamed(response_) || !output.has_room_for(response_.body_.size())) return false;
  output.append(response_.body_);
  return true;
}

void Reply::append_head(Output& output) const {
  output.append("HTTP/1.1 ");
  append_number(output, static_cast<std::uint64_t>(response_.status_));
  output.append(" ");
  output.append(reason_phrase(response_.status_));
  output.append("\r\nDate: ");
  output.append(current_date());
  output.append(crlf);
  output.append(response_.fields_);
  if (describes_body_) {
    if (length_ != 0U && !find_field(response_.fields_, "Content-Type")) {
      output.append("Content-Type: text/plain; charset=utf-8\r\n");
    }
    if (length_) {
      output.append("Content-Length: ");
      append_number(output, *length_);
      output.append(crlf);
    } else if (!is_http_1_0_) {
      output.append("Transfer-Encoding: chunked\r\n");
    }
  }
  if (!keeps_alive_) output.append("Connection: close\r\n");
  if (keeps_alive_ && is_http_1_0_) output.append("Connection: keep-alive\r\n");
  output.append(crlf);
}

Task<> Reply::send_body(Output& output) const {
  return is_streamed(response_) ? produce(output) : output.flush(response_.body_);
}

Task<> Reply::produce(Output& output) const {
  // The first piece may be long in coming.
  co_await output.flush();
  if (output.broken()) co_return;
  BodyWriter writer(output, !length_ && !is_http_1_0_, length_);
  co_await response_.producer_(writer);
  writer.finish();
}

}  // namespace leat::http::detail
