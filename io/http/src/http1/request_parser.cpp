// Beyond bad syntax, this refuses any request whose framing two servers could read differently.

#include "head_scanner.hpp"
#include "parser.hpp"
#include "text.hpp"

namespace leat::http::detail::http1 {
namespace {

constexpr Refusal bad_request_line{400, "the request line is malformed"};
constexpr Refusal request_line_too_long{414, "the request line is longer than the limit"};
constexpr Refusal folded_field{400, "a header goes on over a second line"};
constexpr Refusal other_version{505, "a request line must name HTTP/1.0 or HTTP/1.1"};

constexpr CharacterSet target_characters([](char c) { return !is_control(c) && c != ' '; });

bool names_other_version(std::string_view bytes) noexcept {
  const std::string_view line = take_until(bytes, '\r');
  std::string_view version = line.substr(line.rfind(' ') + 1);
  if (version == "HTTP/1.0" || version == "HTTP/1.1") return false;
  return take_until(version, '/') == "HTTP" && to_number(take_until(version, '.')) &&
         to_number(version);
}

class RequestParser {
 public:
  RequestParser(Head& head, std::string_view bytes, const Limits& limits) noexcept
      : head_(head), limits_(limits), bytes_(bytes.substr(0, limits.header_size)) {}

  void parse() {
    if (!take_request_line()) return stop(bad_request_line);
    const auto fields = scanner_.take_fields(
        [this](std::string_view name, std::string_view value) { on_field(name, value); });
    if (!fields) return stop(bad_field);
    head_.size = scanner_.size_taken();
    if (scanner_.has_folded_field()) {
      head_.refusal = folded_field;
      return;
    }
    head_.fields = *fields;
    if (!head_.target.authority().empty()) head_.replace_host(head_.target.authority());
    head_.keep_alive = options_.keeps_alive(head_.is_http_1_0);
    head_.may_upgrade = options_.upgrades() && !head_.is_http_1_0 && head_.content_length == 0U;
    if (!has_host_ && !head_.is_http_1_0) refuse(400, "HTTP/1.1 needs a Host header");
    if (head_.content_length > limits_.body_size) refuse(body_too_large);
  }

 private:
  void refuse(const Refusal& refusal) noexcept {
    if (!head_.refusal) head_.refusal = refusal;
  }
  void refuse(int status, std::string_view reason) noexcept { refuse({status, reason}); }

  /// The bytes are not a whole head. That is no refusal if they may become one.
  void stop(const Refusal& fault) noexcept {
    if (has_bare_line_feed(bytes_)) {
      head_.refusal = bare_line_feed;
    } else if (!scanner_.needs_more() && !is_within_version()) {
      head_.refusal = names_other_version(bytes_) ? other_version : fault;
    } else if (bytes_.size() < limits_.header_size) {
      head_.refusal = {};
    } else if (scanner_.has_folded_field()) {
      head_.refusal = folded_field;
    } else {
      head_.refusal = is_one_of('\n', bytes_) ? head_too_large : request_line_too_long;
    }
  }

  /// Whether the bytes end in the version, all of which is needed to say what is wrong with it.
  [[nodiscard]] bool is_within_version() const noexcept {
    return from_version_.starts_with("HTTP/") && from_version_.size() < sizeof("HTTP/1.1") - 1 &&
           !is_one_of('\r', from_version_);
  }

  bool take_request_line() {
    const std::string_view method = scanner_.take(token_characters);
    if (method.empty() || !scanner_.skip(' ')) return false;
    // Most targets are a plain path, and then this one pass over them is all.
    const std::string_view path = scanner_.take(size_of_plain_path(scanner_.rest()));
    const std::string_view more = scanner_.take(target_characters);
    const std::string_view target(path.data(), path.size() + more.size());
    if (target.empty() || !scanner_.skip(' ')) return false;
    from_version_ = scanner_.rest();
    if (!scanner_.take_version() || !scanner_.skip(crlf)) return false;

    head_.method = method;
    head_.is_http_1_0 = scanner_.is_http_1_0();
    if (method == "CONNECT") refuse(not_a_proxy);
    if (more.empty()) {
      head_.target.set_plain_path(path);
      return true;
    }
    const std::string_view fault = head_.target.parse(target);
    if (!fault.empty()) refuse(400, fault);
    if (target == "*" && method != "OPTIONS") refuse(400, "only OPTIONS takes *");
    return true;
  }

  void on_field(std::string_view name, std::string_view value) noexcept {
    if (is_named(name, "host")) {
      on_host(trim(value));
    } else if (is_named(name, "connection")) {
      options_.add(value);
    } else if (is_named(name, "content-length")) {
      on_content_length(trim(value));
    } else if (is_named(name, "transfer-encoding")) {
      on_transfer_encoding(trim(value));
    } else if (is_named(name, "expect") && !head_.is_http_1_0) {
      on_expect(trim(value));
    }
  }

  void on_host(std::string_view value) noexcept {
    if (std::exchange(has_host_, true)) refuse(400, "there are two Host headers");
    if (!is_host(value)) refuse(bad_host);
  }

  void on_content_length(std::string_view value) noexcept {
    note_framing();
    const auto length = to_length(value);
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

  Head& head_;
  const Limits& limits_;
  /// Cut to the limit.
  const std::string_view bytes_;
  HeadScanner scanner_{bytes_};
  std::string_view from_version_;
  ConnectionOptions options_;
  bool has_host_ = false;
  bool has_framing_ = false;
};

}  // namespace

Head parse_head(std::string_view bytes, const Limits& limits) {
  Head head;
  RequestParser(head, bytes, limits).parse();
  return head;
}

}  // namespace leat::http::detail::http1
