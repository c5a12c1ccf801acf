#include <leat/postgres/detail/statement.hpp>

namespace leat::detail::postgres {
namespace {

/// Longer SQL has its values written into it, and keeping that would only fill both ends' memory.
constexpr std::size_t longest_kept_sql = std::size_t{64} << 10;

}  // namespace

Statement::Statement(Capacity capacity, std::string_view sql)
    : sql_size_(sql.size()), recurs_(sql.size() <= longest_kept_sql) {
  key_.reserve(sql.size() + 1 + capacity.arguments * sizeof(Argument::type));
  key_.append(sql).push_back('\0');
  arguments_.reserve(capacity.arguments);
}

void Statement::finish(Argument argument) {
  argument.size = values_.size() - argument.offset;
  values_.push_back('\0');
  key_.append(reinterpret_cast<const char*>(&argument.type), sizeof(argument.type));
  arguments_.push_back(argument);
}

void Statement::prefix_sql(std::string_view prefix) {
  key_.insert(0, prefix);
  sql_size_ += prefix.size();
}

}  // namespace leat::detail::postgres
