// Stores lines of "CUSTOMER,AMOUNT" from any number of clients in SQLite: in batches, and in order
// for each customer. Try it with: echo alice,12 | nc -N localhost 7000
//
// A client that ends its input is told how many of its lines were accepted. Those that are well
// formed are stored, even if the server is told to stop meanwhile.

#include <sqlite3.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include <leat/io.hpp>
#include <leat/stages.hpp>

#include "common/server.hpp"

using namespace std::chrono_literals;

namespace {

constexpr std::size_t longest_line = 4096;

struct Payment {
  std::string customer;
  std::int64_t amount = 0;
};

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

/// A name may have commas. It is refused where it shows that the line is in another format: quoted
/// CSV, lines that end in CR alone, or an amount such as "1,200".
bool is_name(std::string_view text) {
  const auto is_control = [](unsigned char c) { return c < ' '; };
  const std::size_t before_digits = text.find_last_not_of("-0123456789 ");
  const bool ends_in_number = before_digits != std::string_view::npos && text[before_digits] == ',';
  return !text.empty() && !text.starts_with('"') && !ends_in_number &&
         std::none_of(text.begin(), text.end(), is_control);
}

std::optional<Payment> parse(std::string_view line) {
  const std::size_t comma = line.rfind(',');
  if (comma == std::string_view::npos) return std::nullopt;
  Payment payment{std::string(trimmed(line.substr(0, comma)))};
  if (!is_name(payment.customer)) return std::nullopt;
  const std::string_view amount = trimmed(line.substr(comma + 1));
  const char* const end = amount.data() + amount.size();
  const auto [rest, error] = std::from_chars(amount.data(), end, payment.amount);
  if (error != std::errc() || rest != end) return std::nullopt;
  return payment;
}

/// A connection, as a handler that stores each batch in one transaction.
class Database {
 public:
  explicit Database(const std::string& path) : path_(path) {
    sqlite3* connection = nullptr;
    const int opened = sqlite3_open(path.c_str(), &connection);
    connection_.reset(connection);
    check(opened);
    sqlite3_busy_timeout(connection, 60'000);
    execute("PRAGMA journal_mode = WAL");
    execute("CREATE TABLE IF NOT EXISTS payments (customer TEXT, amount INTEGER)");
    sqlite3_stmt* insert = nullptr;
    check(
        sqlite3_prepare_v2(connection, "INSERT INTO payments VALUES (?, ?)", -1, &insert, nullptr));
    insert_.reset(insert);
  }

  void operator()(std::span<Payment> payments) {
    execute("BEGIN IMMEDIATE");
    for (const auto& [customer, amount] : payments) {
      const auto length = static_cast<int>(customer.size());
      check(sqlite3_bind_text(insert_.get(), 1, customer.data(), length, SQLITE_STATIC));
      check(sqlite3_bind_int64(insert_.get(), 2, amount));
      check(sqlite3_step(insert_.get()));
      check(sqlite3_reset(insert_.get()));
    }
    execute("COMMIT");
  }

 private:
  void execute(const char* sql) {
    check(sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr));
  }

  void check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_DONE) return;
    throw std::runtime_error(fmt::format("{}: {}", path_, sqlite3_errmsg(connection_.get())));
  }

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_{nullptr, sqlite3_close};
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> insert_{nullptr, sqlite3_finalize};
};

leat::Task<> serve(example::ServerOptions options, std::string path) {
  auto listener = leat::TcpListener::bind(options.address());
  // This makes the table, and finds a bad path before any line is accepted.
  co_await leat::blocking([&] { const Database database(path); });

  // Lines are parsed on every loop, and still go on in the order in which they came.
  leat::Stage<std::string, Payment> parsing(
      {.name = "parse", .runs_on = leat::RunsOn::all_loops, .ordered = true},
      [](const std::string& line) {
        std::optional<Payment> payment = parse(line);
        if (!payment) leat::log::warning("skipped '{:.80}': it is not CUSTOMER,AMOUNT", line);
        return payment;
      });
  // SQLite blocks, so it gets threads. It has one writer at a time, so a few are enough.
  leat::Stage<Payment> storing(
      {.name = "store", .capacity = 8192, .max_workers = 2, .runs_on = leat::RunsOn::threads},
      leat::batched({.size = 2000, .linger = 50ms},
                    leat::per_worker([&] { return Database(path); })));
  storing.key_by([](const Payment& payment) { return payment.customer; });
  parsing.set_next(storing);

  const auto receive = [&](leat::TcpStream client) -> leat::Task<> {
    leat::Reader in(client, {.max_line = longest_line});
    std::size_t accepted = 0;
    while (auto line = co_await in.read_line()) {
      co_await parsing.inject(std::move(*line));
      ++accepted;
    }
    co_await client.write(fmt::format("accepted {}\n", accepted));
  };

  leat::Supervisor supervisor(parsing, storing);
  // The signal ends the body, and so starts the drain. Racing it against `run` would drop lines.
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await leat::when_all(listener.serve({.runs_on = leat::RunsOn::all_loops}, receive),
                            example::stop_on_signal(listener, options.grace));
  });
  fmt::print("{}\naccepted {} lines, stored {} rows\n", supervisor.report(),
             parsing.stats().accepted, storing.stats().done);
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program(
      "Stores lines of CUSTOMER,AMOUNT in SQLite, in order for each customer.");
  example::ServerOptions options;
  example::add_server_options(program, options);
  std::string path = "payments.db";
  program.add("--database", path, "The SQLite file");
  std::size_t threads = leat::core_count();
  program.add("--threads", threads, "How many loops read and parse");
  return program.run(argc, argv,
                     [&] { return leat::run_main({.threads = threads}, serve, options, path); });
}
