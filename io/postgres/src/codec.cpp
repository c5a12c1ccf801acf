#include <libpq-fe.h>

#include <array>
#include <charconv>
#include <memory>
#include <new>
#include <type_traits>

#include <leat/postgres/detail/text.hpp>

namespace leat::detail::postgres {

template <class Number>
void write_number(Number number, std::string& out) {
  std::array<char, 32> digits{};
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

template <class Number>
std::optional<Number> parse_number(std::string_view text) noexcept {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  const std::string_view rest = text.substr(static_cast<std::size_t>(end - text.data()));
  // A whole `numeric` may be written as 12.00.
  const bool is_zero_fraction =
      std::is_integral_v<Number> && rest.starts_with('.') && rest.find_last_not_of('0') == 0;
  if (!rest.empty() && !is_zero_fraction) return std::nullopt;
  return number;
}

template void write_number(std::int64_t, std::string&);
template void write_number(std::uint64_t, std::string&);
template void write_number(float, std::string&);
template void write_number(double, std::string&);
template std::optional<std::int64_t> parse_number(std::string_view) noexcept;
template std::optional<std::uint64_t> parse_number(std::string_view) noexcept;
template std::optional<float> parse_number(std::string_view) noexcept;
template std::optional<double> parse_number(std::string_view) noexcept;

void write_bytea(std::span<const char> bytes, std::string& out) {
  constexpr std::string_view digits = "0123456789abcdef";
  out += "\\x";
  for (const char letter : bytes) {
    const auto byte = static_cast<unsigned char>(letter);
    out += digits[byte / 16U];
    out += digits[byte % 16U];
  }
}

std::string parse_bytea(std::string_view text) {
  const std::string terminated(text);
  std::size_t size = 0;
  const std::unique_ptr<unsigned char, decltype(&PQfreemem)> bytes(
      PQunescapeBytea(reinterpret_cast<const unsigned char*>(terminated.c_str()), &size),
      PQfreemem);
  if (!bytes) throw std::bad_alloc();
  return {reinterpret_cast<const char*>(bytes.get()), size};
}

}  // namespace leat::detail::postgres
