#include "head_scanner.hpp"
#include "parser.hpp"
#include "text.hpp"

namespace leat::http::detail::http1 {
namespace {

constexpr Refusal bad_status_line{400, "the answer does not begin with an HTTP/1 status line"};
constexpr CharacterSet status_digits([](char c) { return c >= '0' && c <= '9'; });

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

class ResponseParser {
 public:
  ResponseParser(StatusHead& head, std::string_view bytes, std::size_t header_size) noexcept
      : head_(head), header_size_(header_size), bytes_(bytes.substr(0, header_size)) {}

  void parse() {
    if (!take_status_line()) return stop(bad_status_line);
    const auto fields = scanner_.take_fields(
        [this](std::string_view name, std::string_view value) { on_field(name, value); });
    if (!fields) return stop(bad_field);
    head_.size = scanner_.size_taken();
    head_.headers =
        Headers(ValidLines{scanner_.has_folded_field() ? unfold(*fields) : std::string(*fields)});
    head_.keep_alive = options_.keeps_alive(scanner_.is_http_1_0());
    if (head_.chunked && head_.content_length) head_.refusal = bad_framing;
    if (head_.status < 100) head_.refusal = bad_status_line;
  }

 private:
  /// The bytes are not a whole head. That is no refusal if they may become one.
  void stop(const Refusal& fault) noexcept {
    if (bytes_.starts_with("HTTP/1.") && has_bare_line_feed(bytes_)) {
      head_.refusal = bare_line_feed;
    } else if (!scanner_.needs_more()) {
      head_.refusal = fault;
    } else {
      head_.refusal = bytes_.size() < header_size_ ? Refusal() : head_too_large;
    }
  }

  bool take_status_line() noexcept {
    if (!scanner_.take_version() || !scanner_.skip(' ')) return false;
    const std::string_view status = scanner_.take(status_digits);
    if (status.size() != 3) return false;
    head_.status = static_cast<int>(to_number(status).value_or(0));
    // Some servers leave out the space along with the reason.
    if (scanner_.skip(' ')) scanner_.take(value_characters);
    return scanner_.skip(crlf);
  }

  void on_field(std::string_view name, std::string_view value) noexcept {
    if (is_named(name, "connection") || is_named(name, "proxy-connection")) {
      options_.add(value);
    } else if (is_named(name, "content-length")) {
      const auto length = to_length(trim(value));
      if (!length || head_.content_length.value_or(*length) != length) head_.refusal = bad_framing;
      head_.content_length = length;
    } else if (is_named(name, "transfer-encoding")) {
      const bool is_second = std::exchange(head_.chunked, true);
      if (is_second || scanner_.is_http_1_0() || !equal_ignoring_case(trim(value), "chunked")) {
        head_.refusal = bad_framing;
      }
    }
  }

  StatusHead& head_;
  const std::size_t header_size_;
  /// Cut to that size.
  const std::string_view bytes_;
  HeadScanner scanner_{bytes_};
  ConnectionOptions options_;
};

}  // namespace

StatusHead parse_status_head(std::string_view bytes, std::size_t header_size) {
  StatusHead head;
  ResponseParser(head, bytes, header_size).parse();
  return head;
}

}  // namespace leat::http::detail::http1
