#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <leat/io/bytes.hpp>

namespace leat::detail::redis {

template <class T>
concept Number = std::is_arithmetic_v<T> && !std::same_as<T, bool> && !std::same_as<T, char>;

/// Calls `take` with each string that `argument` stands for.
template <class T, class Take>
void for_each_word(const T& argument, const Take& take) {
  if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    take(std::string_view(argument));
  } else if constexpr (ByteRange<const T>) {
    const Bytes bytes(argument);
    take(std::string_view(bytes.data(), bytes.size()));
  } else if constexpr (Number<T>) {
    std::array<char, 48> digits;
    const char* const end = std::to_chars(digits.begin(), digits.end(), argument).ptr;
    take(std::string_view(digits.data(), end));
  } else if constexpr (requires { argument.first, argument.second; }) {
    redis::for_each_word(argument.first, take);
    redis::for_each_word(argument.second, take);
  } else if constexpr (requires {
                         { std::begin(argument) } -> std::forward_iterator;
                       }) {
    for (const auto& element : argument) redis::for_each_word(element, take);
  } else {
    static_assert(never<T>,
                  "an argument of a Redis command is a string, bytes, a number, or a pair or a "
                  "container of those");
  }
}

/// A command as it is sent: an array of bulk strings.
class Command {
 public:
  template <class... Args>
  explicit Command(std::in_place_t /*tag*/, const Args&... args) {
    // Measuring first makes for one allocation, and no checks for room.
    std::size_t count = 0;
    std::size_t room = longest_framing;
    const auto measure = [&](std::string_view word) {
      ++count;
      room += longest_framing + word.size();
    };
    (redis::for_each_word(args, measure), ...);
    bytes_ = std::make_unique_for_overwrite<char[]>(room);

    char* end = put_header(bytes_.get(), '*', count);
    const auto put = [&](std::string_view word) {
      end = put_header(end, '$', word.size());
      if (name_.data() == nullptr) name_ = {end, word.size()};
      end = put_line_end(end + word.copy(end, word.size()));
    };
    (redis::for_each_word(args, put), ...);
    size_ = static_cast<std::size_t>(end - bytes_.get());
  }

  [[nodiscard]] Command copy() const;

  [[nodiscard]] std::string_view bytes() const noexcept { return {bytes_.get(), size_}; }
  [[nodiscard]] std::string_view name() const noexcept { return name_; }
  /// The name is word 0. Past the last word, the view's `data()` is null.
  [[nodiscard]] std::string_view word(std::size_t index) const noexcept;
  [[nodiscard]] std::vector<std::string_view> words() const;

 private:
  static constexpr std::size_t most_digits = 20;
  static constexpr std::size_t line_end_size = 2;
  /// A type, a length and two line ends.
  static constexpr std::size_t longest_framing = 1 + most_digits + 2 * line_end_size;

  Command() = default;

  [[nodiscard]] std::string_view word_after(std::string_view word) const noexcept;

  static char* put_line_end(char* place) noexcept {
    *place++ = '\r';
    *place++ = '\n';
    return place;
  }
  static char* put_header(char* place, char type, std::size_t number) noexcept {
    *place++ = type;
    if (number >= 10) return put_line_end(std::to_chars(place, place + most_digits, number).ptr);
    *place++ = static_cast<char>('0' + number);
    return put_line_end(place);
  }

  std::unique_ptr<char[]> bytes_;
  std::size_t size_ = 0;
  std::string_view name_;
};

template <class... Args>
Command command(const Args&... args) {
  return Command(std::in_place, args...);
}

}  // namespace leat::detail::redis
