#include <fmt/format.h>

#include <leat/http/middleware.hpp>
#include <leat/runtime/sleep.hpp>

#include "gzip.hpp"
#include "server/reply.hpp"
#include "vary.hpp"

namespace leat::http {
namespace {

using detail::Compressor;

/// About a millisecond of work, after which the loop's other tasks get a turn.
constexpr std::size_t slice_size = std::size_t{64} * 1024;

bool accepts_gzip(const Request& request) {
  bool accepts_any = false;
  for (std::string_view rest = request.header("Accept-Encoding").value_or(""); !rest.empty();) {
    std::string_view item = detail::take_until(rest, ',');
    const std::string_view coding = detail::trim(detail::take_until(item, ';'));
    // What is left is a weight, such as "q=0.5", which refuses the coding if it is zero.
    const bool is_wanted =
        item.empty() || item.find_first_of("123456789") != std::string_view::npos;
    if (detail::equal_ignoring_case(coding, "gzip")) return is_wanted;
    if (coding == "*") accepts_any = is_wanted;
  }
  return accepts_any;
}

bool is_compressible(std::string_view content_type) {
  const std::string type = detail::lower_case(detail::trim(detail::take_until(content_type, ';')));
  return type.starts_with("text/") || type.ends_with("json") || type.ends_with("/xml") ||
         type.ends_with("+xml") || type.ends_with("javascript") || type == "application/wasm";
}

bool is_worth_compressing(const Response& response, const GzipOptions& options) {
  const int status = response.status();
  if (status < 200 || (status >= 204 && status <= 206) || status == 304) return false;
  return response.content().length().value_or(UINT64_MAX) >= options.min_size &&
         !response.header("Content-Encoding") &&
         is_compressible(response.header("Content-Type").value_or(detail::default_content_type)) &&
         !detail::field_has_item(response.headers().lines(), "Cache-Control", "no-transform");
}

class CompressingWriter final : public BodyWriter {
 public:
  CompressingWriter(BodyWriter& out, int level) : out_(out), compressor_(level) {}

  Task<> write(Bytes bytes) override {
    check_whole();
    mid_write_ = true;
    size_ += bytes.size();
    for (std::string_view rest(bytes.data(), bytes.size()); !rest.empty();) {
      const std::string_view slice = rest.substr(0, slice_size);
      rest.remove_prefix(slice.size());
      co_await pass_on(slice, rest.empty() ? Compressor::Flush::all_so_far : Compressor::Flush::no);
      if (!rest.empty()) co_await yield();
    }
    mid_write_ = false;
  }
  void add_trailer(std::string_view name, std::string_view value) override {
    out_.add_trailer(name, value);
  }

  /// The server can no longer tell whether the body has the `length` that was announced.
  Task<> finish(std::optional<std::uint64_t> length) {
    check_whole();
    if (length.value_or(size_) != size_) {
      leat::detail::fail(Errc::truncated, "end a body that has not the length that was announced");
    }
    return pass_on({}, Compressor::Flush::end);
  }

 private:
  void check_whole() const {
    if (mid_write_) leat::detail::fail(Errc::closed, "write a body after an unfinished write");
  }

  Task<> pass_on(std::string_view bytes, Compressor::Flush flush) {
    compressed_.clear();
    compressor_.compress(bytes, flush, compressed_);
    co_await out_.write(compressed_);
  }

  BodyWriter& out_;
  Compressor compressor_;
  std::string compressed_;
  std::uint64_t size_ = 0;
  bool mid_write_ = false;
};

Body compressed(Body body, int level) {
  if (!body.is_streamed() && body.bytes().size() <= slice_size) {
    std::string bytes;
    Compressor(level, body.length()).compress(body.bytes(), Compressor::Flush::end, bytes);
    return bytes;
  }
  return Body::stream([plain = std::move(body), level](BodyWriter& out) -> Task<> {
    CompressingWriter writer(out, level);
    co_await plain.write_to(writer);
    co_await writer.finish(plain.length());
  });
}

}  // namespace

Middleware gzip(GzipOptions options) {
  if (options.level < 1 || options.level > 9) {
    leat::detail::fail(Errc::misuse, "gzip needs a level from 1 to 9");
  }
  return [options](Request& request, const Handler& next) -> Task<Response> {
    Response response = co_await next(request);
    const bool is_worth_it = is_worth_compressing(response, options);
    if (is_worth_it || response.status() == 304) detail::vary_by(response, "Accept-Encoding");
    if (!is_worth_it || !accepts_gzip(request)) co_return response;

    response.set_body(compressed(response.take_body(), options.level));
    response.add_header("Content-Encoding", "gzip");
    // A strong tag and ranges both stand for the plain bytes.
    response.remove_header("Accept-Ranges");
    if (const auto tag = response.header("ETag"); tag && !tag->starts_with("W/")) {
      response.set_header("ETag", fmt::format("W/{}", *tag));
    }
    co_return response;
  };
}

}  // namespace leat::http
