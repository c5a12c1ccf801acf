#include <boost/beast/http/basic_parser.hpp>
#include <boost/version.hpp>

#include "head_scanner.hpp"
#include "parser.hpp"
#include "text.hpp"

namespace leat::http::detail::http1 {
namespace {

namespace beast = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

std::string_view view(Text text) noexcept {
  return {text.data(), text.size()};
}

bool has_folded_line(std::string_view lines) noexcept {
  return lines.find("\n ") != std::string_view::npos ||
         lines.find("\n\t") != std::string_view::npos;
}

class ChunkParser final : public ChunkDecoder, beast::basic_parser<true> {
 public:
  explicit ChunkParser(const Limits& limits)
      : longest_framing_(limits.header_size), allowance_(limits.body_size) {
    header_limit(UINT32_MAX);
    body_limit(UINT64_MAX);
    // This is the only way into Beast's state for chunks.
    error_code error;
    feed("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", error);
    trailers_.clear();
  }

  Headers take_trailers() noexcept override { return Headers(ValidLines{std::move(trailers_)}); }

  Step decode(std::string_view bytes) override {
    step_ = {};
    while (step_.data.empty() && !step_.refusal && !is_done() && step_.consumed < bytes.size()) {
      const std::string_view offered = bytes.substr(step_.consumed, longest_framing_);
      error_code error;
      const std::size_t used = feed(offered, error);
      step_.consumed += used;
      if (is_past_last_chunk_ && has_folded_line(offered.substr(0, used))) {
        step_.has_folded_trailer = true;
      }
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
  std::size_t feed(std::string_view bytes, error_code& error) {
    // Beast 1.74 asserts that five bytes of the last chunk are at hand.
    if (left_in_chunk_ == 0 && bytes.starts_with('0') && bytes.size() < 5) {
      error = beast::error::need_more;
      return 0;
    }
    return put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
  }

  /// An older Beast looks only for CRLF in the trailers, and would wait until the time limit.
  void check_line_ends(std::string_view framing) noexcept {
    for (; checked_ < framing.size(); ++checked_) {
      const bool follows_cr = checked_ > 0 && framing[checked_ - 1] == '\r';
      if (framing[checked_] == '\n' && !follows_cr) step_.refusal = bare_line_feed;
    }
  }

  void on_field_impl(beast::field, Text name, Text value, error_code&) override {
    append_field(trailers_, {view(name), view(value)});
  }
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(beast::field field, Text name, Text value,
                             error_code& error) override {
    on_field_impl(field, name, value, error);
  }
#endif

  void on_chunk_header_impl(std::uint64_t size, Text extensions, error_code&) override {
    left_in_chunk_ = size;
    is_past_last_chunk_ = size == 0;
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
    left_in_chunk_ -= data.size();
    return data.size();
  }

  void on_request_impl(beast::verb, Text, Text, int, error_code&) override {}
  void on_response_impl(int, Text, int, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  std::size_t on_body_impl(Text, error_code&) override { return 0; }
  void on_finish_impl(error_code&) override {}

  std::size_t longest_framing_;
  /// The bytes that have been used since the last of the body's own.
  std::size_t framing_ = 0;
  /// How many of the bytes that wait to be used are known to hold no bare LF.
  std::size_t checked_ = 0;
  std::uint64_t allowance_;
  std::uint64_t left_in_chunk_ = 0;
  bool is_past_last_chunk_ = false;
  Step step_;
  std::string trailers_;
};

}  // namespace

std::unique_ptr<ChunkDecoder> ChunkDecoder::make(const Limits& limits) {
  return std::make_unique<ChunkParser>(limits);
}

}  // namespace leat::http::detail::http1
