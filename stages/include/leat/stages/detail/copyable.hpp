#pragma once

// Whether a stage retries is known only when it runs, so the code that copies an item is compiled
// for every stage whose items can be copied. `std::is_copy_constructible` is no guide to that: it
// is true of a `std::vector<std::unique_ptr<T>>`, and of a struct that has one. So this looks
// inside containers, tuples and aggregates.

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace leat::detail {

/// The depth ends the search in a type that contains itself.
template <class T, int depth = 4>
constexpr bool is_copyable();

/// Stand-ins for the fields of an aggregate: for any, and for one that can be copied.
struct AnyField {
  template <class T>
  operator T() const;  // NOLINT(google-explicit-constructor)
};

template <int depth>
struct CopyableField {
  template <class T>
    requires(is_copyable<T, depth>())
  operator T() const;  // NOLINT(google-explicit-constructor)
  template <class T>
    requires(!is_copyable<T, depth>())
  operator T() const = delete;
};

template <class T, class Field, std::size_t... indices>
constexpr bool is_made_of(std::index_sequence<indices...> /*fields*/) {
  return std::is_constructible_v<T, std::conditional_t<indices == 0, Field, Field>...>;
}

/// One field is left out, since a stand-in for that would pass for the whole aggregate.
template <class T, int depth, std::size_t... counts>
constexpr bool fields_are_copyable(std::index_sequence<counts...> /*counts*/) {
  return ((!is_made_of<T, AnyField>(std::make_index_sequence<counts + 2>()) ||
           is_made_of<T, CopyableField<depth>>(std::make_index_sequence<counts + 2>())) &&
          ...);
}

template <class T, int depth>
inline constexpr bool parts_are_copyable = true;
template <class A, class B, int depth>
inline constexpr bool parts_are_copyable<std::pair<A, B>, depth> =
    is_copyable<A, depth>() && is_copyable<B, depth>();
template <class... Ts, int depth>
inline constexpr bool parts_are_copyable<std::tuple<Ts...>, depth> =
    (is_copyable<Ts, depth>() && ...);
template <class... Ts, int depth>
inline constexpr bool parts_are_copyable<std::variant<Ts...>, depth> =
    (is_copyable<Ts, depth>() && ...);

template <class T, int depth>
constexpr bool is_copyable() {
  constexpr std::size_t most_fields = 16;
  if constexpr (!std::is_copy_constructible_v<T>) {
    return false;
  } else if constexpr (depth == 0 || std::is_trivially_copy_constructible_v<T>) {
    return true;
  } else if constexpr (requires { requires std::is_object_v<typename T::value_type>; }) {
    return is_copyable<typename T::value_type, depth - 1>();
  } else if constexpr (std::is_aggregate_v<T>) {
    constexpr bool first_is_copyable =
        !requires { T{AnyField()}; } || requires { T{CopyableField<depth - 1>()}; };
    return first_is_copyable &&
           fields_are_copyable<T, depth - 1>(std::make_index_sequence<most_fields - 1>());
  } else {
    return parts_are_copyable<std::remove_const_t<T>, depth - 1>;
  }
}

}  // namespace leat::detail
