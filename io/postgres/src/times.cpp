// Times as the server writes them with `DateStyle = ISO` and `IntervalStyle = postgres`:
// "2024-02-29 13:05:09.25+05:30", with " BC" after an early one, and "-3 days +04:05:06.5".

#include <charconv>
#include <iterator>

#include <fmt/format.h>

#include <leat/postgres/detail/text.hpp>
#include <leat/runtime/error.hpp>

namespace leat::detail::postgres {
namespace {

namespace chrono = std::chrono;

/// Takes parts from the front of a text. After a part that is missing, `succeeded` stays false.
class Scanner {
 public:
  explicit Scanner(std::string_view text) noexcept : rest_(text) {}

  [[nodiscard]] bool at_end() const noexcept { return rest_.empty(); }
  [[nodiscard]] bool succeeded() const noexcept { return !failed_ && at_end(); }

  bool skip(std::string_view word) noexcept {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void expect(std::string_view word) noexcept { failed_ |= !skip(word); }

  /// Zero if there is no sign.
  int sign() noexcept { return skip("-") ? -1 : skip("+") ? 1 : 0; }

  std::uint32_t number(std::uint32_t most) noexcept {
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    failed_ |= error != std::errc() || value > most;
    return failed_ ? 0 : value;
  }

  /// HH[:MM[:SS[.ffffff]]]
  Microseconds clock(std::uint32_t most_hours) noexcept {
    Microseconds time = chrono::hours(number(most_hours));
    if (skip(":")) time += chrono::minutes(number(59));
    if (skip(":")) time += chrono::seconds(number(60));
    if (!skip(".")) return time;
    const std::size_t before = rest_.size();
    Microseconds fraction(number(999'999));
    const std::size_t digits = before - rest_.size();
    failed_ |= digits > 6;
    for (std::size_t place = digits; place < 6; ++place) fraction *= 10;
    return time + fraction;
  }

 private:
  std::string_view rest_;
  bool failed_ = false;
};

}  // namespace

void refuse_time() {
  fail(leat::Errc::too_large, "postgres: a time is out of range");
}

void write_timestamp(Microseconds since_epoch, std::string& out) {
  const chrono::sys_days day(chrono::floor<chrono::days>(since_epoch));
  if (day < chrono::sys_days(chrono::year::min() / 1 / 1) ||
      day > chrono::sys_days(chrono::year::max() / 12 / 31)) {
    refuse_time();
  }
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss time(since_epoch - day.time_since_epoch());
  const int year = static_cast<int>(date.year());
  // The server has no year 0: the one before 1 is 1 BC.
  fmt::format_to(std::back_inserter(out), "{:04}-{:02}-{:02} {:02}:{:02}:{:02}.{:06}+00{}",
                 year > 0 ? year : 1 - year, static_cast<unsigned>(date.month()),
                 static_cast<unsigned>(date.day()), time.hours().count(), time.minutes().count(),
                 time.seconds().count(), time.subseconds().count(), year > 0 ? "" : " BC");
}

std::optional<Microseconds> parse_timestamp(std::string_view text) noexcept {
  const bool is_bc = text.ends_with(" BC");
  if (is_bc) text.remove_suffix(3);
  Scanner in(text);
  const auto year = static_cast<int>(in.number(32'767));
  in.expect("-");
  const chrono::month month(in.number(12));
  in.expect("-");
  const chrono::year_month_day date =
      chrono::year(is_bc ? 1 - year : year) / month / chrono::day(in.number(31));
  Microseconds time{};
  if (in.skip(" ")) time = in.clock(24);
  if (const int sign = in.sign(); sign != 0) time -= sign * in.clock(24 * 7);
  if (!in.succeeded() || !date.ok()) return std::nullopt;
  return chrono::sys_days(date).time_since_epoch() + time;
}

void write_interval(Microseconds length, std::string& out) {
  fmt::format_to(std::back_inserter(out), "{} microseconds", length.count());
}

std::optional<Microseconds> parse_interval(std::string_view text) noexcept {
  // Together these stay within 63 bits. Months and years have no fixed length, and are refused.
  constexpr std::uint32_t most_days = 50'000'000;
  constexpr std::uint32_t most_hours = 24 * most_days;

  Scanner in(text);
  Microseconds length{};
  if (text.find(" day") != std::string_view::npos) {
    const int sign = in.sign() < 0 ? -1 : 1;
    length = sign * chrono::days(in.number(most_days));
    in.expect(" day");
    in.skip("s");
    in.skip(" ");
  } else if (text.find(':') == std::string_view::npos) {
    return std::nullopt;
  }
  if (!in.at_end()) {
    const int sign = in.sign() < 0 ? -1 : 1;
    length += sign * in.clock(most_hours);
  }
  if (!in.succeeded()) return std::nullopt;
  return length;
}

}  // namespace leat::detail::postgres
