#include <fmt/format.h>

#include <leat/http/headers.hpp>
#include <leat/runtime/error.hpp>

#include "text.hpp"

namespace leat::http {
namespace {

/// A string of its own, since `value` may be a view of the headers that are about to change.
std::string checked_line(std::string_view name, std::string_view value) {
  if (!detail::is_token(name)) {
    leat::detail::fail(Errc::malformed,
                       fmt::format("set the header {:?} (its name is not a token)", name));
  }
  if (!detail::value_characters.has_all(value)) {
    leat::detail::fail(
        Errc::malformed,
        fmt::format("set the header {} (its value holds a control character)", name));
  }
  std::string line;
  line.reserve(name.size() + value.size() + 4);
  detail::append_field(line, {name, value});
  return line;
}

}  // namespace

Headers::Headers(std::initializer_list<Header> headers) {
  for (const Header& header : headers) add(header.name, header.value);
}

Headers::Headers(const std::vector<Header>& headers) {
  for (const Header& header : headers) add(header.name, header.value);
}

std::optional<std::string_view> Headers::get(std::string_view name) const noexcept {
  return detail::find_field(lines_, name);
}

void Headers::add(std::string_view name, std::string_view value) {
  std::string line = checked_line(name, value);
  lines_ = lines_.empty() ? std::move(line) : std::move(lines_) + line;
}

void Headers::set(std::string_view name, std::string_view value) {
  if (!contains(name)) return add(name, value);
  const std::string line = checked_line(name, value);
  remove(name);
  lines_ += line;
}

void Headers::remove(std::string_view name) {
  if (!contains(name)) return;
  std::string kept;
  for (const Header header : *this) {
    if (!detail::equal_ignoring_case(header.name, name)) detail::append_field(kept, header);
  }
  lines_ = std::move(kept);
}

Header Headers::Iterator::operator*() const noexcept {
  std::string_view lines = rest_;
  return detail::take_field(lines);
}

Headers::Iterator& Headers::Iterator::operator++() noexcept {
  detail::take_until(rest_, '\n');
  return *this;
}

}  // namespace leat::http
