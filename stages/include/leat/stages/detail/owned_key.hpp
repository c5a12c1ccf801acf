#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace leat::detail {

template <class Given>
struct Owning {
  using type = Given;
};

/// A key outlives the item that it came from, so it is kept with copies in place of the references
/// and views that it has, such as those of `std::tie(item.host, item.path)`.
template <class Given>
using OwnedKey = typename Owning<std::decay_t<Given>>::type;

template <>
struct Owning<const char*> : Owning<std::string> {};
template <class Char, class Traits>
struct Owning<std::basic_string_view<Char, Traits>> : Owning<std::basic_string<Char, Traits>> {};
template <class T>
struct Owning<std::reference_wrapper<T>> : Owning<std::decay_t<T>> {};

template <class T>
struct Owning<std::optional<T>> {
  using type = std::optional<OwnedKey<T>>;
};
template <class First, class Second>
struct Owning<std::pair<First, Second>> {
  using type = std::pair<OwnedKey<First>, OwnedKey<Second>>;
};
template <class... Parts>
struct Owning<std::tuple<Parts...>> {
  using type = std::tuple<OwnedKey<Parts>...>;
};

}  // namespace leat::detail
