#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <leat/io/bytes.hpp>
#include <leat/postgres/detail/text.hpp>

namespace leat::postgres {

/// A value other than NULL, as the server has written it.
struct Field {
  /// It is valid only during the call of `decode`.
  std::string_view text;
  /// The OID of its type, or zero if that is not known.
  unsigned type = 0;
};

/// How a `T` is sent as an argument, and read from a column. These types are built in:
///
/// - `bool`, the integers, `float` and `double`, for `boolean` and the numbers. An argument has the
///   type of its width, so a `std::size_t` for a function that takes an `integer` needs `$1::int`.
///   A column that does not fit, such as 1.5 for an `int`, is an error.
/// - `std::string`, for `text`, the bytes of a `bytea`, or the text of any other type, such as a
///   `uuid`, a `jsonb` or an exact `numeric`. An argument may be any string, and the server infers
///   its type. Text cannot hold a NUL byte.
/// - `std::vector<std::byte>`, for `bytea`. An argument may be any range of bytes.
/// - `std::chrono::sys_time`, such as `system_clock::time_point` and `sys_days`, for `timestamptz`,
///   `timestamp` and `date`. The last two are taken to be in UTC. The server infers an argument's
///   type, and gets it to the microsecond.
/// - `std::chrono::duration`, for an `interval` without months or years.
/// - `std::optional<T>`, for a value that may be NULL. An argument may also be `std::nullopt`.
/// - `std::vector<T>`, for an array, with a vector of vectors for more dimensions. An argument may
///   be any range. A string in it is always text, so pass bytes for a `bytea[]`.
///
/// To use a type of your own, specialise this with either or both of:
///
///     static void encode(const T& value, std::string& out);  // appends the value as text
///     static std::optional<T> decode(Field field);           // empty if the value does not fit
///
/// The server infers an argument's type from the SQL, unless `static constexpr unsigned type` gives
/// its OID.
template <class T>
struct Codec {};

}  // namespace leat::postgres

namespace leat::detail::postgres {

using leat::postgres::Codec;
using leat::postgres::Field;

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

template <class T>
concept Null = std::same_as<T, std::nullopt_t> || std::same_as<T, std::nullptr_t>;
template <class T>
concept Text = std::convertible_to<const T&, std::string_view> && !Null<T>;
template <class T>
concept Binary = ByteRange<const T> && !Text<T>;
template <class T>
concept Array =
    std::ranges::forward_range<const T> && !Text<T> && !Binary<T> &&
    !std::same_as<std::ranges::range_value_t<const T>, T>;  // as a filesystem path's would be
template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool> && !std::same_as<T, char>;

template <class T>
constexpr unsigned type_of() noexcept {
  if constexpr (is_optional<T>) {
    return type_of<typename T::value_type>();
  } else if constexpr (requires { Codec<T>::type; }) {
    return Codec<T>::type;
  } else {
    return oid::unspecified;
  }
}

/// Calls `use` with what `value` holds, and gives false instead if it stands for NULL.
template <class T, class Use>
bool unless_null(const T& value, Use&& use) {
  if constexpr (Null<T>) {
    return false;
  } else if constexpr (is_optional<T>) {
    return value.has_value() && unless_null(*value, use);
  } else {
    static_assert(
        requires(std::string& out) { Codec<T>::encode(value, out); },
        "this type cannot be sent to PostgreSQL: convert it, or specialise "
        "leat::postgres::Codec for it");
    if constexpr (std::is_pointer_v<T>) {
      if (value == nullptr) return false;
    }
    use(value);
    return true;
  }
}

/// Empty if the value does not fit. `field` is empty for NULL.
template <class T>
std::optional<T> decode_nullable(const std::optional<Field>& field) {
  if constexpr (is_optional<T>) {
    if (!field) return std::optional<T>(std::in_place);
    T value = decode_nullable<typename T::value_type>(field);
    return value ? std::optional<T>(std::in_place, std::move(value)) : std::nullopt;
  } else {
    static_assert(
        requires { Codec<T>::decode(*field); },
        "a column cannot be read as this type: use one that owns its value, such as "
        "std::string, or specialise leat::postgres::Codec for it");
    if (!field) return std::nullopt;
    return Codec<T>::decode(*field);
  }
}

template <class Rep, class Period>
Microseconds to_microseconds(std::chrono::duration<Rep, Period> length) {
  const std::chrono::duration<long double, std::micro> wide = length;
  if (!(wide > Microseconds::min() && wide < Microseconds::max())) refuse_time();
  if constexpr (std::is_floating_point_v<Rep>) {
    return std::chrono::round<Microseconds>(wide);
  } else {
    return std::chrono::floor<Microseconds>(length);
  }
}

/// Empty unless a `Length` can hold the value exactly.
template <class Length>
std::optional<Length> from_microseconds(std::optional<Microseconds> length) {
  if (!length) return std::nullopt;
  const std::chrono::duration<long double, typename Length::period> wide = *length;
  if (wide < Length::min() || wide > Length::max()) return std::nullopt;
  const auto converted = std::chrono::duration_cast<Length>(*length);
  if (std::is_integral_v<typename Length::rep> && converted != *length) return std::nullopt;
  return converted;
}

}  // namespace leat::detail::postgres

namespace leat::postgres {

template <>
struct Codec<bool> {
  static constexpr unsigned type = detail::postgres::oid::boolean;

  static void encode(bool value, std::string& out) { out += value ? 't' : 'f'; }
  static std::optional<bool> decode(Field field) {
    if (field.text != "t" && field.text != "f") return std::nullopt;
    return field.text == "t";
  }
};

template <detail::postgres::Integer T>
struct Codec<T> {
  using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;

  static constexpr unsigned type = std::numeric_limits<T>::digits < 16 ? detail::postgres::oid::int2
                                   : std::numeric_limits<T>::digits < 32
                                       ? detail::postgres::oid::int4
                                       : detail::postgres::oid::int8;

  static void encode(T value, std::string& out) {
    detail::postgres::write_number<Wide>(value, out);
  }
  static std::optional<T> decode(Field field) {
    const std::optional<Wide> value = detail::postgres::parse_number<Wide>(field.text);
    if (!value || !std::in_range<T>(*value)) return std::nullopt;
    return static_cast<T>(*value);
  }
};

template <class T>
  requires(std::same_as<T, float> || std::same_as<T, double>)
struct Codec<T> {
  static constexpr unsigned type =
      std::same_as<T, float> ? detail::postgres::oid::float4 : detail::postgres::oid::float8;

  static void encode(T value, std::string& out) { detail::postgres::write_number(value, out); }
  static std::optional<T> decode(Field field) {
    return detail::postgres::parse_number<T>(field.text);
  }
};

/// A string stands for a value of any type, such as a `uuid` or `jsonb`. A `bytea` gives its bytes.
template <detail::postgres::Text T>
struct Codec<T> {
  static void encode(std::string_view value, std::string& out) { out += value; }
  static std::optional<std::string> decode(Field field)
    requires std::same_as<T, std::string>
  {
    if (field.type == detail::postgres::oid::bytea) {
      return detail::postgres::parse_bytea(field.text);
    }
    return std::string(field.text);
  }
};

template <detail::postgres::Binary T>
struct Codec<T> {
  static constexpr unsigned type = detail::postgres::oid::bytea;

  static void encode(const T& value, std::string& out) {
    detail::postgres::write_bytea(Bytes(value), out);
  }
  static std::optional<T> decode(Field field)
    requires requires(T bytes) { bytes.resize(1); }
  {
    const std::string raw = *Codec<std::string>::decode(field);
    T bytes;
    bytes.resize(raw.size());
    if (!raw.empty()) std::memcpy(bytes.data(), raw.data(), raw.size());
    return bytes;
  }
};

/// Its type is left to the server. As a `timestamptz` it would be shifted by the session's time
/// zone on its way into a `timestamp` or a `date`.
template <class Length>
struct Codec<std::chrono::sys_time<Length>> {
  using Time = std::chrono::sys_time<Length>;

  static void encode(Time value, std::string& out) {
    detail::postgres::write_timestamp(detail::postgres::to_microseconds(value.time_since_epoch()),
                                      out);
  }
  static std::optional<Time> decode(Field field) {
    const auto since_epoch =
        detail::postgres::from_microseconds<Length>(detail::postgres::parse_timestamp(field.text));
    if (!since_epoch) return std::nullopt;
    return Time(*since_epoch);
  }
};

template <class Rep, class Period>
struct Codec<std::chrono::duration<Rep, Period>> {
  using Length = std::chrono::duration<Rep, Period>;

  static constexpr unsigned type = detail::postgres::oid::interval;

  static void encode(Length value, std::string& out) {
    detail::postgres::write_interval(detail::postgres::to_microseconds(value), out);
  }
  static std::optional<Length> decode(Field field) {
    return detail::postgres::from_microseconds<Length>(
        detail::postgres::parse_interval(field.text));
  }
};

template <detail::postgres::Array T>
struct Codec<T> {
  using Item = std::ranges::range_value_t<const T>;

  static constexpr unsigned type =
      detail::postgres::oid::array_of(detail::postgres::type_of<Item>());

  static void encode(const T& items, std::string& out) {
    const auto write = [&]<class Value>(const Value& value) {
      const std::size_t start = out.size();
      Codec<Value>::encode(value, out);
      if constexpr (!detail::postgres::Array<Value>) detail::postgres::quote_element(out, start);
    };
    out += '{';
    for (bool first = true; const auto& item : items) {
      if (!std::exchange(first, false)) out += ',';
      if (!detail::postgres::unless_null<Item>(item, write)) out += "NULL";
    }
    out += '}';
  }

  static std::optional<T> decode(Field field)
    requires std::same_as<T, std::vector<Item>>
  {
    namespace oid = detail::postgres::oid;
    using Kind = detail::postgres::Element::Kind;
    constexpr bool is_nested = detail::postgres::Array<Item>;

    const auto elements = detail::postgres::split_array(field.text, field.type);
    if (!elements) return std::nullopt;
    const unsigned item_type = is_nested                                 ? field.type
                               : field.type == oid::array_of(oid::bytea) ? oid::bytea
                                                                         : oid::unspecified;
    T items;
    items.reserve(elements->size());
    for (const auto& [kind, text] : *elements) {
      if ((kind == Kind::array) != is_nested) return std::nullopt;
      std::optional<Item> item = detail::postgres::decode_nullable<Item>(
          kind == Kind::null ? std::nullopt : std::optional(Field{text, item_type}));
      if (!item) return std::nullopt;
      items.push_back(std::move(*item));
    }
    return items;
  }
};

}  // namespace leat::postgres
