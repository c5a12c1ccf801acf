// Beast checks the syntax. It also lets through some requests whose framing two servers could read
// differently, and those are refused here.

#include "parser.hpp"

// Beast 1.74 asserts that five bytes of the last chunk are at hand, though it copes with fewer.
#define BOOST_DISABLE_ASSERTS
#include <boost/beast/http/basic_parser.hpp>
#include <boost/version.hpp>

#include "text.hpp"

namespace leat::http::detail {
namespace {

namespace beast = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

constexpr Refusal bare_line_feed{400, "a line ends with LF, where HTTP needs CRLF"};
constexpr Refusal bad_request_line{400, "the request line is malformed"};
constexpr Refusal body_too_large{413, "the body is larger than the limit"};

std::string_view view(Text text) noexcept {
  return {text.data(), text.size()};
}

/// Beast's parser, with callbacks that do nothing and no limits of its own.
class Parser : public beast::basic_parser<true> {
 protected:
  Parser() {
    header_limit(UINT32_MAX);
    body_limit(UINT64_MAX);
  }

  std::size_t feed(std::string_view bytes, error_code& error) {
    return put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
  }

 private:
  void on_request_impl(beast::verb, Text, Text, int, error_code&) override {}
  void on_response_impl(int, Text, int, error_code&) override {}
  void on_field_impl(beast::field, Text, Text, error_code&) override {}
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(beast::field, Text, Text, error_code&) override {}
#endif
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  std::size_t on_body_impl(Text, error_code&) override { return 0; }
  void on_chunk_header_impl(std::uint64_t, Text, error_code&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, Text, error_code&) override { return 0; }
  void on_finish_impl(error_code&) override {}
};

bool has_bare_line_feed(std::string_view bytes) noexcept {
  while (is_one_of('\n', bytes)) {
    const std::string_view line = take_until(bytes, '\n');
    if (!line.ends_with('\r')) return true;
    if (line == "\r") break;
  }
  return false;
}

bool names_other_version(std::string_view bytes) noexcept {
  const std::string_view line = take_until(bytes, '\r');
  std::string_view version = line.substr(line.rfind(' ') + 1);
  if (version == "HTTP/1.0" || version == "HTTP/1.1") return false;
  return take_until(version, '/') == "HTTP" && to_number(take_until(version, '.')) &&
         to_number(version);
}

/// Why `bytes`, which are cut to the limit, are not a whole head. Nothing if they may become one.
Refusal diagnose(const error_code& error, std::string_view bytes, const Limits& limits) {
  if (has_bare_line_feed(bytes)) return bare_line_feed;
  if (error == beast::error::need_more) {
    // Beast waits for eight bytes of a version, even past the end of the head.
    if (bytes.find("\r\n\r\n") != std::string_view::npos) return bad_request_line;
    if (bytes.size() < limits.header_size) return {};
    if (!is_one_of('\n', bytes)) return {414, "the request line is longer than the limit"};
    return {431, "the headers are larger than the limit"};
  }
  if (error == beast::error::bad_version && names_other_version(bytes)) {
    return {505, "this server speaks HTTP/1.0 and HTTP/1.1"};
  }
  if (error == beast::error::bad_method || error == beast::error::bad_target ||
      error == beast::error::bad_version) {
    return bad_request_line;
  }
  if (error == beast::error::bad_content_length || error == beast::error::bad_transfer_encoding) {
    return {400, "Content-Length or Transfer-Encoding is malformed, or they conflict"};
  }
  return {400, "a header is malformed"};
}

bool is_host(std::string_view text) noexcept {
  return std::all_of(text.begin(), text.end(), [](char c) {
    return is_alphanumeric(c) || c == '.' || c == ':' || is_one_of(c, "-_[]~%!$&'()*+,;=");
  });
}

class HeadParser final : public Parser {
 public:
  explicit HeadParser(Head& head) : head_(head) {}

  void parse(std::string_view bytes, const Limits& limits) {
    bytes_ = bytes.substr(0, limits.header_size);
    error_code error;
    const std::size_t size = feed(bytes_, error);
    if (error) {
      head_.refusal = diagnose(error, bytes_, limits);
      return;
    }
    head_.size = size;
    head_.fields = bytes_.substr(0, size - crlf.size());
    take_until(head_.fields, '\n');
    head_.keep_alive = keep_alive();
    check_whole(limits);
  }

 private:
  void refuse(int status, std::string_view reason) noexcept {
    if (!head_.refusal) head_.refusal = {status, reason};
  }

  void on_request_impl(beast::verb verb, Text method, Text target, int version,
                       error_code&) override {
    head_.method = view(method);
    head_.is_http_1_0 = version == 10;
    if (verb == beast::verb::connect) refuse(501, "this server is not a proxy");
    const std::string_view fault = head_.target.parse(view(target));
    if (!fault.empty()) refuse(400, fault);
  }

  void on_field_impl(beast::field field, Text name, Text value, error_code&) override {
    if (is_folded(view(name), view(value))) refuse(400, "a header goes on over a second line");
    if (field == beast::field::host) on_host(view(value));
    if (field == beast::field::content_length) on_content_length(view(value));
    if (field == beast::field::transfer_encoding) on_transfer_encoding(view(value));
    if (field == beast::field::expect && !head_.is_http_1_0) on_expect(view(value));
  }

  /// Beast joins a folded value in a buffer of its own, unless its first line is empty.
  [[nodiscard]] bool is_folded(std::string_view name, std::string_view value) const noexcept {
    const std::less<> before;
    if (before(value.data(), name.data()) || before(&bytes_.back(), value.data())) return true;
    return std::find(name.data() + name.size(), value.data(), '\n') != value.data();
  }

  void on_host(std::string_view value) noexcept {
    if (std::exchange(has_host_, true)) refuse(400, "there are two Host headers");
    if (!is_host(value)) refuse(400, "the Host header is malformed");
  }

  void on_content_length(std::string_view value) noexcept {
    note_framing();
    const auto length = to_number(value);
    if (!length) refuse(400, "Content-Length is not one number");
    head_.content_length = length.value_or(0);
  }

  void on_transfer_encoding(std::string_view value) noexcept {
    note_framing();
    head_.chunked = true;
    if (head_.is_http_1_0) refuse(400, "HTTP/1.0 has no Transfer-Encoding");
    if (equal_ignoring_case(value, "chunked")) return;
    const bool ends_chunked =
        equal_ignoring_case(trim(value.substr(value.rfind(',') + 1)), "chunked");
    refuse(ends_chunked ? 501 : 400, "the only Transfer-Encoding that is understood is chunked");
  }

  void note_framing() noexcept {
    if (std::exchange(has_framing_, true)) refuse(400, "the body's length is given twice");
  }

  void on_expect(std::string_view value) noexcept {
    head_.expects_continue = equal_ignoring_case(value, "100-continue");
    if (!head_.expects_continue) refuse(417, "the only expectation that is met is 100-continue");
  }

  void check_whole(const Limits& limits) noexcept {
    if (!has_host_ && !head_.is_http_1_0) refuse(400, "HTTP/1.1 needs a Host header");
    if (head_.content_length > limits.body_size) {
      refuse(body_too_large.status, body_too_large.reason);
    }
  }

  Head& head_;
  std::string_view bytes_;
  bool has_host_ = false;
  bool has_framing_ = false;
};

class ChunkParser final : public ChunkDecoder, Parser {
 public:
  explicit ChunkParser(const Limits& limits)
      : longest_framing_(limits.header_size), allowance_(limits.body_size) {
    // This is the only way into Beast's state for chunks. It spares other requests a lasting
    // parser.
    error_code error;
    feed("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", error);
  }

  Step decode(std::string_view bytes) override {
    step_ = {};
    while (step_.data.empty() && !step_.refusal && !is_done() && step_.consumed < bytes.size()) {
      const std::string_view offered = bytes.substr(step_.consumed, longest_framing_);
      error_code error;
      const std::size_t used = feed(offered, error);
      step_.consumed += used;
      framing_ = step_.data.empty() ? framing_ + used : 0;
      const bool starved = error == beast::error::need_more;
      if (error && !starved) {
        step_.refusal = {400, "a chunk or trailer is malformed, or its line does not end in CRLF"};
      }
      if (starved && framing_ + offered.size() - used >= longest_framing_) {
        step_.refusal = {431, "a chunk's size line or the trailers are larger than the limit"};
      }
      if (used > 0) checked_ = 0;
      if (!starved || used > 0) continue;
      check_line_ends(offered);
      break;
    }
    step_.finished = is_done() && !step_.refusal;
    return step_;
  }

 private:
  /// An older Beast looks only for CRLF in the trailers, and would wait until the time limit.
  void check_line_ends(std::string_view framing) noexcept {
    for (; checked_ < framing.size(); ++checked_) {
      const bool follows_cr = checked_ > 0 && framing[checked_ - 1] == '\r';
      if (framing[checked_] == '\n' && !follows_cr) step_.refusal = bare_line_feed;
    }
  }

  void on_chunk_header_impl(std::uint64_t size, Text extensions, error_code&) override {
    // Beast allows it inside quotes, where another server would see the end of the line.
    if (is_one_of('\n', view(extensions))) step_.refusal = {400, "a chunk's size line holds an LF"};
    // Extensions count, or tiny chunks could carry any amount of them.
    if (size > allowance_ || extensions.size() > allowance_ - size) {
      step_.refusal = body_too_large;
    } else {
      allowance_ -= size + extensions.size();
    }
  }

  std::size_t on_chunk_body_impl(std::uint64_t, Text data, error_code&) override {
    step_.data = view(data);
    return data.size();
  }

  std::size_t longest_framing_;
  /// The bytes that have been used since the last of the body's own.
  std::size_t framing_ = 0;
  /// How many of the bytes that wait to be used are known to hold no bare LF.
  std::size_t checked_ = 0;
  std::uint64_t allowance_;
  Step step_;
};

}  // namespace

Head parse_head(std::string_view bytes, const Limits& limits) {
  Head head;
  HeadParser(head).parse(bytes, limits);
  return head;
}

std::unique_ptr<ChunkDecoder> ChunkDecoder::make(const Limits& limits) {
  return std::make_unique<ChunkParser>(limits);
}

}  // namespace leat::http::detail
