#include "database.hpp"

#include <stdexcept>

#include <fmt/core.h>

namespace tuning {
namespace {

constexpr std::uint64_t rows = 100'000;

}  // namespace

Accounts::Accounts(const std::filesystem::path& file) {
  sqlite3* connection = nullptr;
  const int status = sqlite3_open(file.c_str(), &connection);
  connection_.reset(connection);
  if (status != SQLITE_OK) throw std::runtime_error(sqlite3_errstr(status));
  sqlite3_busy_timeout(connection, 60'000);
}

void Accounts::create() {
  execute(fmt::format(R"(
    PRAGMA journal_mode = WAL;
    CREATE TABLE accounts (id INTEGER PRIMARY KEY, balance INTEGER);
    WITH RECURSIVE ids(id) AS (SELECT 0 UNION ALL SELECT id + 1 FROM ids LIMIT {})
    INSERT INTO accounts SELECT id, 0 FROM ids)",
                      rows));
}

void Accounts::serve(std::uint64_t request) {
  const std::uint64_t id = request * 7919 % rows;
  if (request % 10 == 0) {
    execute(fmt::format("UPDATE accounts SET balance = balance + 1 WHERE id = {}", id));
  } else {
    execute(
        fmt::format("SELECT sum(balance) FROM accounts WHERE id BETWEEN {} AND {}", id, id + 499));
  }
}

void Accounts::execute(const std::string& sql) {
  if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    throw std::runtime_error(sqlite3_errmsg(connection_.get()));
  }
}

}  // namespace tuning
