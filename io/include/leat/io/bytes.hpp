#pragma once

#include <concepts>
#include <cstddef>
#include <iterator>
#include <span>
#include <string_view>
#include <type_traits>

#include <leat/runtime/detail/compiler.hpp>

namespace leat {

namespace detail {

template <class R>
using ElementOf = std::remove_pointer_t<decltype(std::data(std::declval<R&>()))>;

template <class T>
concept Byte =
    std::same_as<T, char> || std::same_as<T, unsigned char> || std::same_as<T, signed char> ||
    std::same_as<T, char8_t> || std::same_as<T, std::byte>;

template <class R>
concept ByteRange = Byte<std::remove_const_t<ElementOf<R>>> && requires(R& r) { std::size(r); };

template <class R>
concept MutableByteRange = ByteRange<R> && !std::is_const_v<ElementOf<R>>;

/// A range that does not own its bytes, so that they may outlive it.
template <class R>
concept View = std::ranges::enable_borrowed_range<std::remove_cvref_t<R>>;

template <class R>
concept ConstCharArray =
    std::is_array_v<std::remove_reference_t<R>> && std::same_as<ElementOf<R>, const char>;

template <class R>
concept Utf8Literal =
    std::is_array_v<std::remove_reference_t<R>> && std::same_as<ElementOf<R>, const char8_t>;

/// Never defined. Its name is the compiler's message.
void this_array_is_no_literal_so_write_std_span_or_std_string_view_around_it();

}  // namespace detail

/// Borrowed bytes to write: any contiguous range of `char` or bytes, or a C string.
/// A string literal is written without its final NUL. Any other array of `const char` does not
/// compile, since it may be either: write `std::span(array)` or `std::string_view(array)`.
class Bytes : public std::span<const char> {
 public:
  Bytes() = default;

  /// A string literal, without its NUL.
  template <std::size_t N>
  consteval Bytes(const char (&literal)[N]) noexcept : span(literal, N - 1) {
    // Of all pointers, the compilers say this only of one to the start of a string literal.
    if (!__builtin_constant_p(&literal[0])) {
      detail::this_array_is_no_literal_so_write_std_span_or_std_string_view_around_it();
    }
  }

  /// A container, which must outlive the use of its bytes.
  template <detail::ByteRange R>
    requires(!detail::View<R> && !detail::ConstCharArray<R> &&
             !std::same_as<std::remove_cvref_t<R>, Bytes>)
  Bytes(R&& range [[clang::lifetimebound]]) noexcept : span(of(range)) {}

  /// What a `std::span` or `std::string_view` refers to.
  template <detail::ByteRange R>
    requires detail::View<R>
  Bytes(R view) noexcept : span(of(view)) {}

  /// A C string, up to its NUL.
  template <class P>
    requires std::is_pointer_v<P> && std::convertible_to<P, const char*>
  Bytes(const P& text) noexcept : Bytes(std::string_view(text)) {}

 private:
  template <class R>
  static span of(R& range) noexcept {
    const span all(reinterpret_cast<const char*>(std::data(range)), std::size(range));
    return detail::Utf8Literal<R> && all.back() == '\0' ? all.first(all.size() - 1) : all;
  }
};

/// Borrowed room to read into: any contiguous range of `char` or bytes that is not `const`.
class MutableBytes : public std::span<char> {
 public:
  template <detail::MutableByteRange R>
    requires(!detail::View<R> && !std::same_as<std::remove_cvref_t<R>, MutableBytes>)
  MutableBytes(R&& range [[clang::lifetimebound]]) noexcept
      : span(reinterpret_cast<char*>(std::data(range)), std::size(range)) {}

  /// What a `std::span` refers to.
  template <detail::MutableByteRange R>
    requires detail::View<R>
  MutableBytes(R view) noexcept : span(reinterpret_cast<char*>(std::data(view)), std::size(view)) {}
};

}  // namespace leat
