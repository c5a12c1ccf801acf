// Beast checks the syntax. It also lets through some requests whose framing two servers could read
// differently, and those are refused here.

#include "beast_parser.hpp"
#include "parser.hpp"
#include "text.hpp"

namespace leat::http::detail::http1 {
namespace {

constexpr Refusal bad_request_line{400, "the request line is malformed"};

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
    return head_too_large;
  }
  if (error == beast::error::bad_version && names_other_version(bytes)) {
    return {505, "a request line must name HTTP/1.0 or HTTP/1.1"};
  }
  if (error == beast::error::bad_method || error == beast::error::bad_target ||
      error == beast::error::bad_version) {
    return bad_request_line;
  }
  return refusal_of_fields(error);
}

class RequestParser final : public BeastParser<true> {
 public:
  explicit RequestParser(Head& head) : head_(head) {}

  void parse(std::string_view bytes, const Limits& limits) {
    bytes_ = bytes.substr(0, limits.header_size);
    error_code error;
    const std::size_t size = feed(bytes_, error);
    if (error) {
      head_.refusal = diagnose(error, bytes_, limits);
      return;
    }
    head_.size = size;
    if (!has_folded_field_) head_.fields = fields_of(bytes_.substr(0, size));
    if (!head_.target.authority().empty()) head_.replace_host(head_.target.authority());
    head_.keep_alive = keep_alive();
    head_.may_upgrade = upgrade() && !head_.is_http_1_0 && head_.content_length == 0U;
    check_whole(limits);
  }

 private:
  void refuse(const Refusal& refusal) noexcept {
    if (!head_.refusal) head_.refusal = refusal;
  }
  void refuse(int status, std::string_view reason) noexcept { refuse({status, reason}); }

  void on_request_impl(beast::verb verb, Text method, Text target, int version,
                       error_code&) override {
    head_.method = view(method);
    head_.is_http_1_0 = version == 10;
    if (verb == beast::verb::connect) refuse(not_a_proxy);
    const std::string_view fault = head_.target.parse(view(target));
    if (!fault.empty()) refuse(400, fault);
    if (view(target) == "*" && verb != beast::verb::options) refuse(400, "only OPTIONS takes *");
  }

  void on_field_impl(beast::field field, Text name, Text value, error_code&) override {
    if (is_folded(view(name), view(value), bytes_)) {
      has_folded_field_ = true;
      refuse(400, "a header goes on over a second line");
    }
    if (field == beast::field::host) on_host(view(value));
    if (field == beast::field::content_length) on_content_length(view(value));
    if (field == beast::field::transfer_encoding) on_transfer_encoding(view(value));
    if (field == beast::field::expect && !head_.is_http_1_0) on_expect(view(value));
  }

  void on_host(std::string_view value) noexcept {
    if (std::exchange(has_host_, true)) refuse(400, "there are two Host headers");
    if (!is_host(value)) refuse(bad_host);
  }

  void on_content_length(std::string_view value) noexcept {
    note_framing();
    const auto length = to_number(value);
    if (!length) refuse(400, "Content-Length is not one number");
    head_.content_length = length.value_or(0);
  }

  void on_transfer_encoding(std::string_view value) noexcept {
    note_framing();
    head_.content_length.reset();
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
    if (value.empty()) return;
    head_.expects_continue = equal_ignoring_case(value, "100-continue");
    if (!head_.expects_continue) refuse(unmet_expectation);
  }

  void check_whole(const Limits& limits) noexcept {
    if (!has_host_ && !head_.is_http_1_0) refuse(400, "HTTP/1.1 needs a Host header");
    if (head_.content_length > limits.body_size) refuse(body_too_large);
  }

  Head& head_;
  std::string_view bytes_;
  bool has_host_ = false;
  bool has_framing_ = false;
  bool has_folded_field_ = false;
};

}  // namespace

Head parse_head(std::string_view bytes, const Limits& limits) {
  Head head;
  RequestParser(head).parse(bytes, limits);
  return head;
}

}  // namespace leat::http::detail::http1
