#pragma once

// What the parsers of requests, responses and chunks share.

// Beast 1.74 asserts that five bytes of the last chunk are at hand, though it copes with fewer.
#define BOOST_DISABLE_ASSERTS
#include <boost/beast/http/basic_parser.hpp>
#include <boost/version.hpp>

#include "refusal.hpp"
#include "text.hpp"

namespace leat::http::detail::http1 {

namespace beast = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

inline constexpr Refusal bare_line_feed{400, "a line ends with LF, where HTTP needs CRLF"};
inline constexpr Refusal bad_framing{
    400, "Content-Length or Transfer-Encoding is malformed, or they conflict"};

inline std::string_view view(Text text) noexcept {
  return {text.data(), text.size()};
}

/// Beast's parser, with callbacks that do nothing and no limits of its own.
template <bool is_request>
class BeastParser : public beast::basic_parser<is_request> {
 protected:
  BeastParser() {
    this->header_limit(UINT32_MAX);
    this->body_limit(UINT64_MAX);
  }

  std::size_t feed(std::string_view bytes, error_code& error) {
    return this->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
  }

 private:
  void on_request_impl(beast::verb, Text, Text, int, error_code&) override {}
  void on_response_impl(int, Text, int, error_code&) override {}
  void on_field_impl(beast::field, Text, Text, error_code&) override {}
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(beast::field field, Text name, Text value,
                             error_code& error) override {
    on_field_impl(field, name, value, error);
  }
#endif
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  std::size_t on_body_impl(Text, error_code&) override { return 0; }
  void on_chunk_header_impl(std::uint64_t, Text, error_code&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, Text, error_code&) override { return 0; }
  void on_finish_impl(error_code&) override {}
};

inline bool has_bare_line_feed(std::string_view bytes) noexcept {
  while (is_one_of('\n', bytes)) {
    const std::string_view line = take_until(bytes, '\n');
    if (!line.ends_with('\r')) return true;
    if (line == "\r") break;
  }
  return false;
}

/// Whether a header of the head `bytes` goes on over a second line. Beast joins such a value in a
/// buffer of its own, unless its first line is empty.
inline bool is_folded(std::string_view name, std::string_view value,
                      std::string_view bytes) noexcept {
  const std::less<> before;
  if (before(value.data(), name.data()) || before(&bytes.back(), value.data())) return true;
  return std::find(name.data() + name.size(), value.data(), '\n') != value.data();
}

/// The header lines of a whole head, each with its CRLF.
inline std::string_view fields_of(std::string_view head) noexcept {
  head.remove_suffix(crlf.size());
  take_until(head, '\n');
  return head;
}

inline Refusal refusal_of_fields(const error_code& error) noexcept {
  if (error == beast::error::bad_content_length || error == beast::error::bad_transfer_encoding) {
    return bad_framing;
  }
  return {400, "a header is malformed"};
}

}  // namespace leat::http::detail::http1
