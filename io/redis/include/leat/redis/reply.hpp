#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <leat/runtime/detail/compiler.hpp>

namespace leat::detail::redis {
class Parser;
}  // namespace leat::detail::redis

namespace leat::redis {

/// A reply, which owns its data. Asking for what it does not hold fails with
/// `leat::Errc::malformed`.
class Reply {
 public:
  /// `text` is a simple or a bulk string. An `error` is found only inside an array, since one that
  /// is the whole reply fails the call.
  enum class Kind : unsigned char { nil, text, integer, array, error };

  /// What it holds.
  [[nodiscard]] Kind kind() const noexcept { return static_cast<Kind>(value_.index()); }
  /// Whether it says that there is no value, as for a key that does not exist.
  [[nodiscard]] bool is_nil() const noexcept { return kind() == Kind::nil; }

  /// The bytes of a text, or the message of an error.
  [[nodiscard]] const std::string& text() const& [[clang::lifetimebound]];
  [[nodiscard]] std::string text() &&;

  /// An integer, or a text that is one in decimal.
  [[nodiscard]] std::int64_t integer() const;

  /// The items of an array. A nil has none, since it is how Redis says that none came in time.
  [[nodiscard]] const std::vector<Reply>& items() const& [[clang::lifetimebound]];
  [[nodiscard]] std::vector<Reply> items() &&;

  /// An item of an array.
  const Reply& operator[](std::size_t index) const [[clang::lifetimebound]];
  Reply& operator[](std::size_t index) [[clang::lifetimebound]] {
    return const_cast<Reply&>(std::as_const(*this)[index]);
  }

 private:
  friend detail::redis::Parser;

  struct ErrorText {
    std::string text;
  };

  void expect(Kind wanted) const;

  /// In the order of `Kind`.
  std::variant<std::monostate, std::string, std::int64_t, std::vector<Reply>, ErrorText> value_;
};

}  // namespace leat::redis
