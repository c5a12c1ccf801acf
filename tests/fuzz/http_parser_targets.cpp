#include <algorithm>
#include <cctype>
#include <filesystem>

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "http1/parser.hpp"
#include "http_inputs.hpp"

namespace fuzz {
namespace {

namespace parser = leat::http::detail::http1;
namespace inner = leat::http::detail;
constexpr auto nowhere = std::string_view::npos;

std::size_t count_of(std::string_view part, std::string_view text) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != nowhere; at = text.find(part, at + 1)) ++count;
  return count;
}

bool ends_lines_with_crlf(std::string_view text) {
  return count_of("\n", text) == count_of("\r\n", text);
}

/// No other server could read this head in another way.
void expect_unambiguous(const parser::Head& head, std::string text) {
  expect(text.find("\r\n\r\n") + 4 == text.size());
  expect(ends_lines_with_crlf(text) && count_of("\r", text) == count_of("\n", text));
  expect(text.find('\0') == nowhere && text.find("\n ") == nowhere && text.find("\n\t") == nowhere);
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const std::string length = "\ncontent-length:";
  expect(count_of("\ntransfer-encoding:", text) == (head.content_length ? 0 : 1));
  expect(count_of(length, text) <= (head.content_length ? 1 : 0));
  const std::size_t at = text.find(length);
  expect(head.content_length.value_or(0) ==
         (at == nowhere ? 0 : std::stoull(text.substr(at + length.size()))));
}

/// Beast takes the head too, and finds the same in it.
void expect_beast_agrees(const parser::Head& head, std::string_view text) {
  namespace beast = boost::beast::http;
  // Beast also refuses a Connection header that is not a list of tokens.
  const bool has_options = inner::find_field(head.fields, "Connection") ||
                           inner::find_field(head.fields, "Proxy-Connection");
  beast::request_parser<beast::empty_body> other;
  other.header_limit(UINT32_MAX);
  other.body_limit(UINT64_MAX);
  boost::beast::error_code error;
  const std::size_t size = other.put(boost::asio::const_buffer(text.data(), text.size()), error);
  if (error == beast::error::bad_value && has_options) return;
  expect(!error && size == head.size);
  const auto same = [](auto a, std::string_view b) { return std::ranges::equal(a, b); };
  expect(same(other.get().method_string(), head.method));
  expect(same(other.get().target(), head.target.text()));
  expect(other.chunked() == !head.content_length);
  expect(other.content_length().value_or(0) == head.content_length.value_or(0));
}

void judge_head(std::string_view bytes, Dice& dice) {
  const leat::http::Limits limits = choose_limits(dice);
  const parser::Head whole = parser::parse_head(bytes, limits);
  const bool accepted = !whole.refusal && !whole.incomplete();
  if (accepted) {
    expect(whole.size <= limits.header_size && whole.content_length <= limits.body_size);
    expect_unambiguous(whole, std::string(bytes.substr(0, whole.size)));
    expect_beast_agrees(whole, bytes.substr(0, whole.size));
  }
  if (whole.incomplete())
    expect(bytes.size() < limits.header_size && bytes.find("\r\n\r\n") == nowhere);

  for (std::size_t size = dice.piece(); size < bytes.size(); size += dice.piece() + size / 8) {
    // A copy, so that the sanitizer sees a read past its end.
    const std::vector<char> start(bytes.begin(), bytes.begin() + std::ptrdiff_t(size));
    const parser::Head head = parser::parse_head({start.data(), size}, limits);
    if (head.incomplete()) {
      expect(!accepted || size < whole.size);
    } else {
      expect(bool(head.refusal) == bool(whole.refusal));
      expect(head.refusal || (head.size == whole.size && head.fields == whole.fields));
    }
  }
}

struct Body {
  std::string data;
  std::size_t consumed = 0;
  bool finished = false;
  bool refused = false;

  bool operator==(const Body&) const = default;
};

Body decode_chunks(std::string_view bytes, const leat::http::Limits& limits, Dice* dice) {
  const auto decoder = parser::ChunkDecoder::make(limits);
  Body body;
  for (std::size_t arrived = 0; !body.finished && !body.refused;) {
    const std::vector<char> pending(bytes.data() + body.consumed, bytes.data() + arrived);
    const auto step = decoder->decode({pending.data(), pending.size()});
    if (!step.refusal) body.data += step.data;
    body.consumed += step.consumed;
    body.finished = step.finished;
    body.refused = bool(step.refusal);
    if (!step.data.empty()) continue;
    if (arrived == bytes.size()) break;
    arrived = dice != nullptr ? std::min(arrived + dice->piece(), bytes.size()) : bytes.size();
  }
  return body;
}

/// For bytes that the decoder has taken for a whole body.
Body model_chunks(std::string_view bytes) {
  Body body{.data = {}, .finished = true};
  const auto take_line = [&] {
    const std::size_t end = bytes.find('\n', body.consumed);
    expect(end != nowhere && end > body.consumed && bytes[end - 1] == '\r');
    const std::size_t start = std::exchange(body.consumed, end + 1);
    return std::string(bytes.substr(start, end - 1 - start));
  };
  while (const std::size_t size = std::stoull(take_line(), nullptr, 16)) {
    body.data += bytes.substr(body.consumed, size);
    body.consumed += size;
    expect(take_line().empty());
  }
  while (!take_line().empty()) {
  }
  return body;
}

void judge_chunks(std::string_view bytes, Dice& dice) {
  const leat::http::Limits limits = choose_limits(dice);
  const Body whole = decode_chunks(bytes, limits, nullptr);
  const Body cut = decode_chunks(bytes, limits, &dice);
  expect(whole.data == cut.data && whole.data.size() <= limits.body_size);
  expect(whole.finished == cut.finished);
  if (whole.finished) expect(whole == cut && whole == model_chunks(bytes));
  for (const Body& body : {whole, cut}) {
    // It does not go on waiting for a line that has ended in the wrong way.
    if (!body.finished && !body.refused) expect(ends_lines_with_crlf(bytes.substr(body.consumed)));
  }
}

void judge_target(std::string_view bytes, Dice& /*dice*/) {
  inner::Target target;
  if (bytes.find('\0') != nowhere || !target.parse(bytes).empty() || bytes == "*") return;
  const std::string path(target.path());
  expect(path.starts_with('/') && path.find('\0') == nowhere && path.find("//") == nowhere);
  expect(std::filesystem::path(path).lexically_normal().native() == path);

  const std::string encoded = inner::encode_path(path);
  inner::Target again;
  expect(again.parse(encoded).empty() && again.path() == path);
  expect(inner::find_in_query("a&b=" + encoded + "&b=2", "b") == target.unescaped(target.path()));
  expect(inner::find_in_query(target.query(), "q").value_or("").size() <= target.query().size());
}

}  // namespace

Targets http_parser_targets() {
  return {{"http-head", generate_request, judge_head},
          {"http-chunks", generate_chunks, judge_chunks},
          {"http-target", generate_path, judge_target}};
}

}  // namespace fuzz
