#include "date.hpp"

#include <array>
#include <clocale>

namespace leat::http::detail {
namespace {

constexpr const char* usual_form = "%a, %d %b %Y %H:%M:%S GMT";

/// The names of days and months must not follow the program's locale.
locale_t c_locale() {
  static const locale_t locale = newlocale(LC_ALL_MASK, "C", nullptr);
  return locale;
}

struct DateText {
  [[gnu::noinline]] void set(std::time_t given) noexcept {
    std::tm parts{};
    gmtime_r(&given, &parts);
    size = strftime_l(characters.data(), characters.size(), usual_form, &parts, c_locale());
    time = given;
  }
  [[nodiscard]] std::string_view view() const noexcept { return {characters.data(), size}; }

  std::time_t time = -1;
  std::array<char, 40> characters{};
  std::size_t size = 0;
};

}  // namespace

std::string format_date(std::time_t time) {
  DateText text;
  text.set(time);
  return std::string(text.view());
}

std::string_view current_date() {
  constinit thread_local DateText cached;
  const std::time_t time = std::time(nullptr);
  if (time != cached.time) [[unlikely]] {
    cached.set(time);
  }
  // A constant size lets the callers copy it without a call.
  return {cached.characters.data(), sizeof("Sun, 06 Nov 1994 08:49:37 GMT") - 1};
}

std::optional<std::time_t> parse_date(std::string_view text) {
  const std::string terminated(text);
  for (const char* form : {usual_form, "%A, %d-%b-%y %H:%M:%S GMT", "%a %b %e %H:%M:%S %Y"}) {
    std::tm parts{};
    const char* end = strptime_l(terminated.c_str(), form, &parts, c_locale());
    if (end != nullptr && *end == '\0') return timegm(&parts);
  }
  return std::nullopt;
}

}  // namespace leat::http::detail
