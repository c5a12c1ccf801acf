#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

namespace tuning {

/// A connection to a table of accounts. Failures throw `std::runtime_error`.
class Accounts {
 public:
  explicit Accounts(const std::filesystem::path& file);

  /// Makes and fills the table.
  void create();

  /// One request in ten is a durable update, and the others sum 500 rows.
  void serve(std::uint64_t request);

 private:
  void execute(const std::string& sql);

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> connection_{nullptr, sqlite3_close};
};

}  // namespace tuning
