#include <fmt/format.h>

#include <leat/http/request.hpp>

#include "body_reader.hpp"
#include "pattern.hpp"
#include "text.hpp"

namespace leat::http {

std::string_view Request::method() const noexcept {
  return head_.method;
}

std::string_view Request::target() const noexcept {
  return head_.target.text();
}

std::string_view Request::path() const noexcept {
  return head_.target.path();
}

std::string_view Request::query() const noexcept {
  return head_.target.query();
}

std::optional<std::string> Request::query(std::string_view name) const {
  return detail::find_in_query(query(), name);
}

std::string_view Request::parameter(std::string_view name) const {
  std::optional<std::string_view> found;
  detail::match(route_, path(), [&](std::string_view key, std::string_view value) {
    if (key == name) found = value;
  });
  if (found) return *found;
  leat::detail::fail(Errc::misuse, fmt::format("the route {:?} has no {{{}}}", route_, name));
}

std::optional<std::string_view> Request::header(std::string_view name) const noexcept {
  return detail::find_field(head_.fields, name);
}

std::vector<Header> Request::headers() const {
  std::vector<Header> all;
  for (std::string_view rest = head_.fields; !rest.empty();) {
    all.push_back(detail::take_field(rest));
  }
  return all;
}

std::optional<std::uint64_t> Request::content_length() const noexcept {
  return head_.chunked ? std::nullopt : std::optional(head_.content_length);
}

std::optional<Address> Request::peer_address() const {
  return stream_.peer_address();
}

Task<std::string_view> Request::read_some() {
  const std::string_view piece = co_await body_.next();
  body_.check();
  co_return piece;
}

Task<std::string&> Request::body() {
  // Nothing is reserved, so that announcing a body costs the server no more than sending it.
  while (true) {
    const std::string_view piece = co_await read_some();
    if (piece.empty()) co_return gathered_;
    gathered_ += piece;
  }
}

}  // namespace leat::http
