#include "beast_parser.hpp"
#include "parser.hpp"
#include "text.hpp"

namespace leat::http::detail::http1 {
namespace {

class ChunkParser final : public ChunkDecoder, BeastParser<true> {
 public:
  explicit ChunkParser(const Limits& limits)
      : longest_framing_(limits.header_size), allowance_(limits.body_size) {
    // This is the only way into Beast's state for chunks. It spares other messages a lasting
    // parser.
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

  void on_field_impl(beast::field, Text name, Text value, error_code&) override {
    append_field(trailers_, {view(name), view(value)});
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
  std::string trailers_;
};

}  // namespace

std::unique_ptr<ChunkDecoder> ChunkDecoder::make(const Limits& limits) {
  return std::make_unique<ChunkParser>(limits);
}

}  // namespace leat::http::detail::http1
