#include <array>
#include <charconv>
#include <string_view>

#include <fmt/format.h>

#include <leat/redis/reply.hpp>
#include <leat/runtime/error.hpp>

namespace leat::redis {
namespace {

std::string_view describe(Reply::Kind kind) {
  constexpr std::array names{"nil", "text", "an integer", "an array", "an error"};
  return names[static_cast<std::size_t>(kind)];
}

}  // namespace

void Reply::expect(Kind wanted) const {
  if (kind() == wanted) return;
  detail::fail(leat::Errc::malformed,
               fmt::format("a Redis reply is {}, not {}", describe(kind()), describe(wanted)));
}

const std::string& Reply::text() const& {
  if (const auto* error = std::get_if<ErrorText>(&value_)) return error->text;
  expect(Kind::text);
  return std::get<std::string>(value_);
}

std::string Reply::text() && {
  return std::move(const_cast<std::string&>(std::as_const(*this).text()));
}

std::int64_t Reply::integer() const {
  if (const auto* digits = std::get_if<std::string>(&value_)) {
    std::int64_t value = 0;
    const char* const end = digits->data() + digits->size();
    const auto [rest, error] = std::from_chars(digits->data(), end, value);
    if (error == std::errc() && rest == end) return value;
  }
  expect(Kind::integer);
  return std::get<std::int64_t>(value_);
}

const std::vector<Reply>& Reply::items() const& {
  static const std::vector<Reply> none;
  if (is_nil()) return none;
  expect(Kind::array);
  return std::get<std::vector<Reply>>(value_);
}

std::vector<Reply> Reply::items() && {
  if (is_nil()) return {};
  expect(Kind::array);
  return std::get<std::vector<Reply>>(std::move(value_));
}

const Reply& Reply::operator[](std::size_t index) const {
  const std::vector<Reply>& all = items();
  if (index >= all.size()) {
    detail::fail(leat::Errc::malformed,
                 fmt::format("a Redis reply of {} items has no item {}", all.size(), index));
  }
  return all[index];
}

}  // namespace leat::redis
