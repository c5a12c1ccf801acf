#include "fixture.hpp"

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace postgres_test {
namespace {

std::filesystem::path folder() {
  const char* const path = std::getenv("LEAT_POSTGRES");
  if (path == nullptr) {
    fmt::print(stderr, "Run this under scripts/with_postgres.sh.\n");
    std::_Exit(EXIT_FAILURE);
  }
  return path;
}

}  // namespace

std::string socket_path() {
  return folder() / ".s.PGSQL.5432";
}

std::string server(std::string_view more) {
  return fmt::format("host={} user=postgres dbname=postgres {}", folder().string(), more);
}

Task<> until(std::function<Task<bool>()> condition) {
  const leat::Deadline deadline(60s);
  while (true) {
    const bool holds = co_await condition();
    if (holds) co_return;
    if (deadline.expired()) throw std::runtime_error("waited in vain");
    co_await leat::sleep(5ms);
  }
}

Task<> stop_server(int signal) {
  std::ofstream(folder() / "hold").close();
  pid_t process = 0;
  std::ifstream(folder() / "data/postmaster.pid") >> process;
  REQUIRE(process > 1);
  kill(process, signal);
  co_await until([&]() -> Task<bool> { co_return kill(process, 0) != 0; });
}

Task<> start_server() {
  std::filesystem::remove(folder() / "hold");
  postgres::Client db(server());
  co_await until([&]() -> Task<bool> {
    const auto answer = co_await leat::attempt(db.execute("select"));
    co_return static_cast<bool>(answer);
  });
}

Task<> make_table(postgres::Client& db, std::string columns) {
  co_await db.execute(fmt::format("drop table if exists t; create table t ({})", columns));
}

Task<int> count_rows(postgres::Queries& db) {
  return value_of<int>(db, "select count(*) from t");
}

Task<> until_asleep(int count) {
  postgres::Client observer(server());
  co_await until([&]() -> Task<bool> {
    const int asleep = co_await value_of<int>(
        observer, "select count(*) from pg_stat_activity where wait_event = 'PgSleep'");
    co_return asleep == count;
  });
}

Task<> cancel_when_asleep(Task<> task) {
  const auto ends = co_await leat::when_any(std::move(task), until_asleep(1));
  CHECK(!std::get<0>(ends).has_value());
  co_await until_asleep(0);
}

Task<int> process_of(postgres::Queries& db) {
  return value_of<int>(db, "select pg_backend_pid()");
}

}  // namespace postgres_test
