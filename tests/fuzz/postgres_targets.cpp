#include <chrono>
#include <cmath>
#include <cstdint>
#include <optional>

#include <leat/postgres/codec.hpp>

#include "target.hpp"

namespace fuzz {
namespace {

using leat::postgres::Codec;
using Microseconds = std::chrono::microseconds;
using Text = std::optional<std::string>;

template <class T>
std::string encode(const T& value) {
  std::string text;
  Codec<T>::encode(value, text);
  return text;
}

template <class T>
std::optional<T> decode(std::string_view text, unsigned type = 0) {
  return Codec<T>::decode({text, type});
}

/// Whatever can be read as a `T` is read as the same value once it has been written again.
template <class T>
void expect_stable(std::string_view text) {
  if (const std::optional<T> value = decode<T>(text)) expect(decode<T>(encode(*value)) == value);
}

std::string generate_value(Dice& dice) {
  switch (dice.below(4)) {
    case 0:
      return dice.pick({"2024-02-29", "0001-01-01", "32767-12-31"}) +
             dice.pick({"", " 13:05:09", " 24:00:00.25+05:30", " 00:00:00-167"}) +
             dice.pick({"", " BC"});
    case 1:
      return dice.pick({"", "1 day ", "-50000000 days "}) +
             dice.pick({"", "+04:05:06.5", "-1200000000:00:00"});
    case 2:
      return "\\x" + dice.join({"00", "5c", "ff"}, 4);
    default:
      return dice.pick({"", "-"}) +
             dice.pick({"0", "32768", "9223372036854775807", "1.5e308", "Infinity", "NaN", "t"});
  }
}

void judge_time(std::string_view text) {
  using Time = std::chrono::sys_time<Microseconds>;
  const std::optional<Time> time = decode<Time>(text);
  // A zone can move a time at the very end of the calendar past what can be written.
  const bool is_writable = time && *time < std::chrono::sys_days(std::chrono::year::max() / 1 / 1);
  if (is_writable && time->time_since_epoch() > -std::chrono::years(30'000)) {
    expect(decode<Time>(encode(*time)) == time);
  }
  // A coarser type takes a value only if it holds it exactly.
  if (const auto seconds = decode<std::chrono::seconds>(text)) {
    expect(decode<Microseconds>(text) == *seconds);
  }
}

void judge_value(std::string_view text, Dice& /*dice*/) {
  expect_stable<bool>(text);
  expect_stable<std::int64_t>(text);
  if (const auto narrow = decode<std::int16_t>(text)) expect(decode<std::int64_t>(text) == *narrow);
  if (!std::isnan(decode<double>(text).value_or(0))) expect_stable<double>(text);
  judge_time(text);

  using Binary = std::vector<std::byte>;
  constexpr unsigned bytea = Codec<Binary>::type;
  if (const auto bytes = decode<Binary>(text, bytea)) {
    expect(bytes->size() <= text.size() && decode<Binary>(encode(*bytes), bytea) == bytes);
  }
}

std::string generate_array(Dice& dice) {
  const std::vector<std::string> elements{"1", "NULL", R"("NULL")", R"("a \"b\\")", R"("{,}")"};
  const auto row = [&] {
    std::string text = "{" + dice.pick(elements);
    for (std::size_t left = dice.below(3); left > 0; --left) text += "," + dice.pick(elements);
    return text + "}";
  };
  std::string text = dice.pick({"", "[0:1]="});
  if (dice.below(3) != 0) return text + row();
  text += "{" + row();
  return text + "," + row() + "}";
}

void judge_array(std::string_view text, Dice& dice) {
  expect_stable<std::vector<Text>>(text);
  expect_stable<std::vector<std::vector<Text>>>(text);
  expect_stable<std::vector<std::optional<int>>>(text);

  // No bytes inside an element can end it, or pass for NULL.
  std::vector<Text> pieces{std::nullopt};
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, dice.piece());
    pieces.emplace_back(piece);
    text.remove_prefix(piece.size());
  }
  expect(decode<std::vector<Text>>(encode(pieces)) == pieces);
}

}  // namespace

Targets postgres_targets() {
  return {{"postgres-value", generate_value, judge_value},
          {"postgres-array", generate_array, judge_array}};
}

}  // namespace fuzz
