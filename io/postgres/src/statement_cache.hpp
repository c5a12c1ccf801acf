#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace leat::detail::postgres {

/// A statement that has been sent to the server to be prepared.
struct Prepared {
  /// Empty for the unnamed statement, which the next one replaces.
  std::string name{};
  /// Until the server has described it, the two below are not known.
  bool described = false;
  bool returns_rows = false;
  std::vector<unsigned> parameter_types{};
  std::uint64_t last_used = 0;
};

/// The statements that one connection has prepared. Dropping one takes a DEALLOCATE, which could
/// fail a caller's transaction. So a statement is only retired, and is dropped between two callers.
/// Until then it counts against the bound, and a newcomer that finds no room goes unnamed.
class StatementCache {
 public:
  explicit StatementCache(std::size_t capacity) noexcept : capacity_(capacity) {}

  /// Null if it is not there.
  Prepared* find(std::string_view key) noexcept;
  /// Null if there is no room.
  Prepared* add(std::string_view key);

  /// For one that the server has, or may have.
  void retire(std::string_view key);
  /// For one that the server has refused.
  void forget(std::string_view key) noexcept;
  /// For when the server has none.
  void clear() noexcept;

  [[nodiscard]] bool needs_trimming() const noexcept { return overflowed_ || !retired_.empty(); }
  /// Gives the SQL that drops those that are retired, and the least used if room has run out.
  std::string trim();

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  void retire_least_used();

  std::size_t capacity_;
  std::unordered_map<std::string, Prepared, Hash, std::equal_to<>> statements_;
  std::vector<std::string> retired_;
  std::uint64_t clock_ = 0;
  bool overflowed_ = false;
};

}  // namespace leat::detail::postgres
