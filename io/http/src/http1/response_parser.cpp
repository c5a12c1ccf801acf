#include "beast_parser.hpp"
#include "parser.hpp"
#include "text.hpp"

namespace leat::http::detail::http1 {
namespace {

constexpr Refusal bad_status_line{400, "the answer does not begin with an HTTP/1 status line"};
/// The size of "HTTP/1.1 200".
constexpr std::size_t end_of_status = 12;

/// Puts each header that goes on over several lines on one, as a client must.
std::string unfold(std::string_view fields) {
  std::string lines;
  while (!fields.empty()) {
    std::string_view line = take_until(fields, '\n');
    line.remove_suffix(1);
    if (line.starts_with(' ') || line.starts_with('\t')) {
      lines.replace(lines.size() - crlf.size(), crlf.size(), " ");
      line = trim(line);
    }
    lines.append(line).append(crlf);
  }
  return lines;
}

class ResponseParser final : public BeastParser<false> {
 public:
  explicit ResponseParser(StatusHead& head) : head_(head) {
    // Whether a body follows depends on the request, so that is for the caller to say.
    skip(true);
  }

  void parse(std::string_view bytes, std::size_t header_size) {
    bytes_ = bytes.substr(0, header_size);
    error_code error;
    const std::size_t size = feed(bytes_, error);
    if (error) {
      head_.refusal = diagnose(error, header_size);
      return;
    }
    head_.size = size;
    const std::string_view fields = fields_of(bytes_.substr(0, size));
    head_.headers = Headers(ValidLines{has_folded_field_ ? unfold(fields) : std::string(fields)});
    head_.keep_alive = keep_alive();
    if (head_.chunked && head_.content_length) head_.refusal = bad_framing;
    if (head_.status < 100) head_.refusal = bad_status_line;
  }

 private:
  [[nodiscard]] Refusal diagnose(const error_code& error, std::size_t header_size) const noexcept {
    if (!std::string_view("HTTP/1.").starts_with(bytes_.substr(0, 7))) return bad_status_line;
    if (has_bare_line_feed(bytes_)) return bare_line_feed;
    if (error != beast::error::need_more) {
      return head_.status == 0 ? bad_status_line : refusal_of_fields(error);
    }
    if (bytes_.find("\r\n\r\n") != std::string_view::npos) return bad_status_line;
    return bytes_.size() < header_size ? Refusal() : head_too_large;
  }

  void on_response_impl(int status, Text, int version, error_code&) override {
    head_.status = status;
    is_http_1_0_ = version == 10;
  }

  void on_field_impl(beast::field field, Text name, Text value, error_code&) override {
    has_folded_field_ = has_folded_field_ || is_folded(view(name), view(value), bytes_);
    if (field == beast::field::content_length) {
      const auto length = to_number(view(value));
      if (!length || head_.content_length.value_or(*length) != length) head_.refusal = bad_framing;
      head_.content_length = length;
    } else if (field == beast::field::transfer_encoding) {
      const bool is_second = std::exchange(head_.chunked, true);
      if (is_second || is_http_1_0_ || !equal_ignoring_case(view(value), "chunked")) {
        head_.refusal = bad_framing;
      }
    }
  }

  StatusHead& head_;
  std::string_view bytes_;
  bool is_http_1_0_ = false;
  bool has_folded_field_ = false;
};

}  // namespace

StatusHead parse_status_head(std::string_view bytes, std::size_t header_size) {
  StatusHead head;
  if (bytes.size() <= end_of_status || bytes[end_of_status] != '\r') {
    ResponseParser(head).parse(bytes, header_size);
    return head;
  }
  // Some servers leave out the space along with the reason, and Beast insists on it.
  const std::string mended = std::string(bytes.substr(0, header_size))
                                 .insert(std::min(end_of_status, header_size), 1, ' ');
  ResponseParser(head).parse(mended, std::max(header_size, header_size + 1));
  if (head.size > 0) --head.size;
  return head;
}

}  // namespace leat::http::detail::http1
