#include "conditions.hpp"

#include "date.hpp"
#include "server/exchange.hpp"
#include "text.hpp"

namespace leat::http::detail {
namespace {

enum class Comparison : bool { strong, weak };

/// Whether the lists in the headers called `name` hold `tag`. Empty if there is no such header.
std::optional<bool> lists_tag(const Request& request, std::string_view name, std::string_view tag,
                              Comparison comparison) {
  if (!request.header(name)) return std::nullopt;
  for (Header header : request.headers()) {
    if (!equal_ignoring_case(header.name, name)) continue;
    while (!header.value.empty()) {
      std::string_view listed = trim(take_until(header.value, ','));
      if (comparison == Comparison::weak && listed.starts_with("W/")) listed.remove_prefix(2);
      if (listed == tag || listed == "*") return true;
    }
  }
  return false;
}

std::optional<std::time_t> date_in(const Request& request, std::string_view name) {
  const auto value = request.header(name);
  return value ? parse_date(*value) : std::nullopt;
}

/// Most requests have no condition and no range, which one pass over their headers shows.
bool is_plain(const Request& request) noexcept {
  for (std::string_view fields = Exchange::of(request).head().fields; !fields.empty();) {
    const std::string_view line = take_until(fields, '\n');
    if (equal_ignoring_case(line.substr(0, 3), "If-")) return false;
    if (equal_ignoring_case(line.substr(0, 6), "Range:")) return false;
  }
  return true;
}

bool precondition_holds(const Request& request, const Version& version) {
  const auto listed = lists_tag(request, "If-Match", version.tag, Comparison::strong);
  if (listed) return *listed;
  const auto since = date_in(request, "If-Unmodified-Since");
  return !since || !version.modified || *version.modified <= *since;
}

bool client_has(const Request& request, const Version& version) {
  const auto listed = lists_tag(request, "If-None-Match", version.tag, Comparison::weak);
  if (listed) return *listed;
  const auto since = date_in(request, "If-Modified-Since");
  return since && version.modified && *version.modified <= *since;
}

bool range_applies(const Request& request, const Version& version) {
  const auto wanted = request.header("If-Range");
  return !wanted || *wanted == version.tag ||
         (version.modified && parse_date(*wanted) == version.modified);
}

/// Empty for a header that is to be ignored: a malformed one, or one with several ranges.
std::optional<Selection> select_range(std::string_view range, std::uint64_t size) {
  constexpr Selection unsatisfiable{.status = 416};
  if (!equal_ignoring_case(take_until(range, '='), "bytes") || !is_one_of('-', range)) return {};
  const std::string_view from = trim(take_until(range, '-'));
  const auto last = range.empty() && !from.empty() ? UINT64_MAX : to_number(range);
  if (!last) return {};

  if (from.empty()) {
    if (*last == 0) return unsatisfiable;
    // No Content-Range can describe the end of an empty file.
    if (size == 0) return {};
    const std::uint64_t length = std::min(*last, size);
    return Selection{206, size - length, length};
  }
  const auto first = to_number(from);
  if (!first || *last < *first) return {};
  if (*first >= size) return unsatisfiable;
  return Selection{206, *first, std::min(*last, size - 1) - *first + 1};
}

}  // namespace

Selection select(const Request& request, const Version& version) {
  const Selection whole{.length = version.size};
  if (is_plain(request)) return whole;
  if (!precondition_holds(request, version)) return {.status = 412};
  if (client_has(request, version)) return {.status = 304};
  const auto range = request.header("Range");
  if (!range || request.method() != "GET" || !range_applies(request, version)) return whole;
  return select_range(*range, version.size).value_or(whole);
}

}  // namespace leat::http::detail
