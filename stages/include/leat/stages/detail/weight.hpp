#pragma once

// What an item weighs, for `max_bytes` and for batches that are bounded by bytes.

#include <algorithm>  // For the range concepts. <ranges> is much slower to compile.
#include <array>
#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace leat::detail {

template <class T>
concept SaysItsWeight = requires(const T& item) {
  { item.weight() } -> std::convertible_to<std::size_t>;
};

/// A string or a container. A path is a range of paths, and so is none.
template <class T>
concept OwnsElements =
    std::ranges::forward_range<const T> && !std::ranges::view<T> &&
    !std::ranges::borrowed_range<T> && !std::is_same_v<std::ranges::range_value_t<const T>, T>;

/// A buffer that owns its bytes, and is no range.
template <class T>
concept OwnsBytes =
    !std::is_trivially_copyable_v<T> && !std::ranges::range<const T> && requires(const T& buffer) {
      requires sizeof(*buffer.data()) == 1;
      { buffer.size() } -> std::convertible_to<std::size_t>;
    };

template <class T>
concept HasNativePath = requires(const T& path) { path.native().size(); };

/// Whether items of this type may differ in weight. The others weigh their `sizeof`.
template <class T>
inline constexpr bool varies_in_weight =
    SaysItsWeight<T> || OwnsElements<T> || OwnsBytes<T> || HasNativePath<T>;
template <class T>
inline constexpr bool varies_in_weight<const T> = varies_in_weight<T>;
template <class T, std::size_t size>
inline constexpr bool varies_in_weight<std::array<T, size>> = varies_in_weight<T>;
template <class T>
inline constexpr bool varies_in_weight<std::optional<T>> = varies_in_weight<T>;
template <class T>
inline constexpr bool varies_in_weight<std::unique_ptr<T>> = !std::is_array_v<T>;
template <class A, class B>
inline constexpr bool varies_in_weight<std::pair<A, B>> =
    varies_in_weight<A> || varies_in_weight<B>;
template <class... Ts>
inline constexpr bool varies_in_weight<std::tuple<Ts...>> = (varies_in_weight<Ts> || ...);
template <class... Ts>
inline constexpr bool varies_in_weight<std::variant<Ts...>> = (varies_in_weight<Ts> || ...);

/// Whether an item's weight is read at a glance and cannot change while it is queued, so that it
/// need not be kept.
template <class T>
inline constexpr bool shows_its_weight = false;
template <class Char>
inline constexpr bool shows_its_weight<std::basic_string<Char>> = true;
template <class T>
inline constexpr bool shows_its_weight<std::vector<T>> = !varies_in_weight<T>;

template <class T>
std::size_t weight_of(const T& item);

/// What a member adds to the `sizeof` of whatever it lies in.
template <class T>
std::size_t weight_beyond_size(const T& member) {
  return SaysItsWeight<T> ? weight_of(member) : weight_of(member) - sizeof(T);
}

template <class T>
std::size_t contents_of(const T& item) {
  if constexpr (requires { std::tuple_size<T>::value; } && !OwnsElements<T>) {
    return std::apply([](const auto&... all) { return (weight_beyond_size(all) + ...); }, item);
  } else if constexpr (OwnsElements<T>) {
    using Element = std::ranges::range_value_t<const T>;
    // The elements of an array are part of its size.
    constexpr bool is_array = requires { std::tuple_size<T>::value; };
    std::size_t sum = 0;
    if constexpr (varies_in_weight<Element>) {
      for (const Element& each : item) sum += is_array ? weight_beyond_size(each) : weight_of(each);
    } else {
      sum = static_cast<std::size_t>(std::ranges::distance(item)) * sizeof(Element);
    }
    return sum;
  } else if constexpr (OwnsBytes<T>) {
    return item.size();
  } else if constexpr (HasNativePath<T>) {
    return item.native().size();
  } else if constexpr (requires { item.has_value(); }) {
    return item ? weight_beyond_size(*item) : 0;
  } else if constexpr (requires { item.get_deleter(); }) {
    return item ? weight_of(*item) : 0;
  } else {
    if (item.valueless_by_exception()) return 0;
    return std::visit([](const auto& held) { return weight_beyond_size(held); }, item);
  }
}

template <class T>
std::size_t weight_of([[maybe_unused]] const T& item) {
  if constexpr (SaysItsWeight<T>) {
    return static_cast<std::size_t>(item.weight());
  } else if constexpr (varies_in_weight<T>) {
    return sizeof(T) + contents_of(item);
  } else {
    return sizeof(T);
  }
}

}  // namespace leat::detail
