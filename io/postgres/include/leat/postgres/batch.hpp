#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include <leat/postgres/detail/statement.hpp>

namespace leat::postgres {

/// Statements that `Queries::run` sends together, without waiting for one before the next.
class Batch {
 public:
  /// Copies the SQL and the arguments. Gives the index that the statement's result will have.
  template <class... Args>
  std::size_t add(std::string_view sql, const Args&... args) {
    statements_.emplace_back(sql, args...);
    return statements_.size() - 1;
  }

  /// How many statements have been added.
  [[nodiscard]] std::size_t size() const noexcept { return statements_.size(); }

 private:
  friend class Queries;

  std::vector<detail::postgres::Statement> statements_;
};

}  // namespace leat::postgres
