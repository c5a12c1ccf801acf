#include <fmt/format.h>

#include <leat/http/response.hpp>

#include "text.hpp"

namespace leat::http {
namespace {

using detail::equal_ignoring_case;
using leat::detail::fail;

bool is_control(char c) noexcept {
  return (static_cast<unsigned char>(c) < ' ' && c != '\t') || c == '\x7f';
}

void check_header(std::string_view name, std::string_view value) {
  if (!detail::is_token(name)) {
    fail(Errc::malformed, fmt::format("set the header {:?} (its name is not a token)", name));
  }
  if (std::any_of(value.begin(), value.end(), is_control)) {
    fail(Errc::malformed,
         fmt::format("set the header {} (its value holds a control character)", name));
  }
  for (const std::string_view own : {"Connection", "Content-Length", "Date", "Transfer-Encoding"}) {
    if (equal_ignoring_case(name, own)) {
      fail(Errc::misuse, fmt::format("set the header {} (the server sets it)", name));
    }
  }
}

void append_field(std::string& fields, Header field) {
  fields.append(field.name).append(": ").append(field.value).append(detail::crlf);
}

}  // namespace

Response::Response(int status, std::string body) : body_(std::move(body)) {
  set_status(status);
}

Response Response::error(int status, std::string_view detail) {
  return Response(status, fmt::format("{} {}{}{}\n", status, reason_phrase(status),
                                      detail.empty() ? "" : ": ", detail));
}

Response Response::stream(Producer producer, std::optional<std::uint64_t> length) {
  Response response;
  response.producer_ = std::move(producer);
  response.streamed_length_ = length;
  return response;
}

void Response::set_status(int status) {
  if (status < 200 || status > 599) {
    fail(Errc::misuse, fmt::format("respond with the status {} (it must be 200 to 599)", status));
  }
  status_ = status;
}

void Response::add_header(std::string_view name, std::string_view value) {
  check_header(name, value);
  // `value` may be a view of the headers, which growing them would move.
  std::string line;
  line.reserve(name.size() + value.size() + 4);
  append_field(line, {name, value});
  fields_ = fields_.empty() ? std::move(line) : std::move(fields_) + line;
}

void Response::set_header(std::string_view name, std::string_view value) {
  if (!header(name)) return add_header(name, value);
  check_header(name, value);
  std::string kept;
  for (std::string_view rest = fields_; !rest.empty();) {
    const Header field = detail::take_field(rest);
    if (!equal_ignoring_case(field.name, name)) append_field(kept, field);
  }
  append_field(kept, {name, value});
  fields_ = std::move(kept);
}

std::optional<std::string_view> Response::header(std::string_view name) const noexcept {
  return detail::find_field(fields_, name);
}

}  // namespace leat::http
