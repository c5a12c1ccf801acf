#pragma once

// PostgreSQL's text forms of values. A writer appends to `out`. A parser gives nothing for text
// that is not of its form, or whose value the result cannot hold.

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace leat::detail::postgres {

/// The numbers of the built-in types, which are the same in every database.
namespace oid {
inline constexpr unsigned unspecified = 0;
inline constexpr unsigned boolean = 16;
inline constexpr unsigned bytea = 17;
inline constexpr unsigned int8 = 20;
inline constexpr unsigned int2 = 21;
inline constexpr unsigned int4 = 23;
inline constexpr unsigned box = 603;
inline constexpr unsigned float4 = 700;
inline constexpr unsigned float8 = 701;
inline constexpr unsigned date = 1082;
inline constexpr unsigned timestamp = 1114;
inline constexpr unsigned timestamptz = 1184;
inline constexpr unsigned interval = 1186;
inline constexpr unsigned numeric = 1700;

constexpr unsigned array_of(unsigned element) noexcept {
  constexpr unsigned pairs[][2] = {{boolean, 1000},     {bytea, 1001},    {int2, 1005},
                                   {int4, 1007},        {int8, 1016},     {float4, 1021},
                                   {float8, 1022},      {date, 1182},     {timestamp, 1115},
                                   {timestamptz, 1185}, {interval, 1187}, {box, 1020}};
  for (const auto& [of, array] : pairs) {
    // An array of several dimensions has the type of one with one.
    if (element == of || element == array) return array;
  }
  return unspecified;
}
}  // namespace oid

/// For `std::int64_t`, `std::uint64_t`, `float` and `double`.
template <class Number>
void write_number(Number number, std::string& out);
template <class Number>
std::optional<Number> parse_number(std::string_view text) noexcept;

void write_bytea(std::span<const char> bytes, std::string& out);
std::string parse_bytea(std::string_view text);

using Microseconds = std::chrono::microseconds;

/// These count from 1970 in UTC. The parser takes dates too.
void write_timestamp(Microseconds since_epoch, std::string& out);
std::optional<Microseconds> parse_timestamp(std::string_view text) noexcept;

void write_interval(Microseconds length, std::string& out);
std::optional<Microseconds> parse_interval(std::string_view text) noexcept;

/// Fails with `leat::Errc::too_large`.
[[noreturn]] void refuse_time();

/// Quotes the end of `out`, from `start` on, as an element of an array.
void quote_element(std::string& out, std::size_t start);

struct Element {
  enum class Kind : std::uint8_t { value, null, array };
  Kind kind = Kind::value;
  std::string text;
};

/// The elements of the outermost dimension. `type` is the array's.
std::optional<std::vector<Element>> split_array(std::string_view text, unsigned type);

}  // namespace leat::detail::postgres
