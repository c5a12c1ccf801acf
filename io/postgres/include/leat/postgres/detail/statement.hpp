#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <leat/postgres/codec.hpp>

namespace leat::detail::postgres {

/// SQL and its encoded arguments. It borrows nothing.
class Statement {
 public:
  struct Argument {
    enum class Form : std::uint8_t {
      null,
      text,
      string,  ///< Text, unless the server wants a `bytea`: then it is the bytes themselves.
      binary,
    };

    Form form = Form::null;
    unsigned type = oid::unspecified;
    std::size_t offset = 0;
    std::size_t size = 0;
  };

  template <class... Args>
  explicit Statement(std::string_view sql, const Args&... args)
      : Statement(Capacity{sizeof...(Args)}, sql) {
    (add(args), ...);
  }

  /// Ends with a NUL, as does each value.
  [[nodiscard]] std::string_view sql() const noexcept { return {key_.data(), sql_size_}; }
  [[nodiscard]] std::span<const Argument> arguments() const noexcept { return arguments_; }
  [[nodiscard]] std::string_view value_of(const Argument& argument) const noexcept {
    return {values_.data() + argument.offset, argument.size};
  }

  /// About how many bytes it takes to send.
  [[nodiscard]] std::size_t size() const noexcept { return key_.size() + values_.size(); }

  /// Statements with the same key can share what the server has prepared.
  [[nodiscard]] std::string_view key() const noexcept { return key_; }

  /// Whether it is worth keeping prepared.
  [[nodiscard]] bool recurs() const noexcept { return recurs_; }
  void use_only_once() noexcept { recurs_ = false; }

  void prefix_sql(std::string_view prefix);

 private:
  struct Capacity {
    std::size_t arguments;
  };

  Statement(Capacity capacity, std::string_view sql);

  template <class T>
  void add(const T& given) {
    Argument argument{.type = type_of<T>(), .offset = values_.size()};
    unless_null(given, [&]<class Value>(const Value& value) {
      if constexpr (Binary<Value>) {
        argument.form = Argument::Form::binary;
        const Bytes bytes(value);
        values_.append(bytes.begin(), bytes.end());
      } else {
        argument.form = Text<Value> ? Argument::Form::string : Argument::Form::text;
        Codec<Value>::encode(value, values_);
      }
      if constexpr (Integer<Value>) {
        if (!std::in_range<std::int64_t>(value)) argument.type = oid::numeric;
      }
    });
    finish(argument);
  }

  void finish(Argument argument);

  /// The SQL, a NUL, and the arguments' types.
  std::string key_;
  std::size_t sql_size_;
  std::string values_;
  std::vector<Argument> arguments_;
  bool recurs_;
};

}  // namespace leat::detail::postgres
