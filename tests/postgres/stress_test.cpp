// Many callers on two loops share a small pool. Each call has a random timeout, and the server
// crashes in the middle. LEAT_POSTGRES_SEED chooses the draws, and LEAT_POSTGRES_CALLS lengthens
// the run.

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <random>
#include <set>
#include <stdexcept>

#include "fixture.hpp"

namespace postgres_test {
namespace {

constexpr std::size_t pool_size = 4;
constexpr int callers = 12;

int setting(const char* name, int usual) {
  const char* const text = std::getenv(name);
  return text != nullptr ? std::stoi(text) : usual;
}

/// Each kind of call checks that the replies are its own. One that writes adds two rows or none.
class Call {
 public:
  Call(postgres::Client& db, int id, double nap) : db_(db), id_(id), nap_(nap) {}

  Task<> query() { return ask(db_); }

  Task<> transaction(bool gives_up) {
    co_await db_.transaction([&](postgres::Transaction& t) -> Task<> {
      co_await t.execute(insert, id_);
      co_await ask(t);
      co_await leat::sleep(std::chrono::duration<double>(nap_));
      co_await t.execute(insert, id_);
      if (gives_up) throw std::runtime_error("given up");
    });
  }

  Task<> batch() {
    postgres::Batch batch;
    batch.add(insert, id_);
    batch.add("select length($1)", std::string(70'000, 'x'));
    batch.add(echo, id_, nap_);
    batch.add(insert, id_);
    const auto results = co_await db_.run(std::move(batch));
    check_reply(results.at(2).as<int, bool>().at(0));
  }

  Task<> copy_in() {
    co_await db_.copy_in("copy t from stdin", [&](postgres::CopyWriter& out) -> Task<> {
      co_await out.write_row(id_);
      co_await out.flush();
      co_await leat::sleep(std::chrono::duration<double>(nap_));
      co_await out.write_row(id_);
    });
  }

  Task<> leave_stream_early() {
    auto rows = db_.stream<int, bool>(echo + std::string(", generate_series(1, 99)"), id_, nap_);
    const auto row = co_await rows.next();
    check_reply(row.value());
  }

  Task<> leave_copy_early() {
    auto pieces =
        db_.copy_out(fmt::format("copy (select {} from generate_series(1, 9000)) to stdout", id_));
    const auto piece = co_await pieces.next();
    CHECK(std::stoi(piece.value()) == id_);
  }

 private:
  static constexpr const char* insert = "insert into t values ($1)";
  /// The second column is whether the transaction has written a row that is not this call's.
  static constexpr const char* echo =
      "select $1, exists (select from t where id <> $1 and xmin = "
      "pg_current_xact_id_if_assigned()::xid) "
      "from pg_sleep($2)";

  Task<> ask(postgres::Queries& on) {
    const auto row = co_await on.query_one<int, bool>(echo, id_, nap_);
    check_reply(row);
  }

  void check_reply(std::tuple<int, bool> row) const {
    CHECK(std::get<0>(row) == id_);
    CHECK(!std::get<1>(row));
  }

  postgres::Client& db_;
  int id_;
  double nap_;
};

class Stress {
 public:
  Task<> run() {
    co_await make_table(observer_, "id int");
    const auto call_from_both_loops = [&]() -> Task<> {
      co_await leat::with_scope([&](leat::Scope& scope) {
        for (int caller = 0; caller < callers; ++caller) {
          scope.spawn_on(static_cast<std::size_t>(caller % 2),
                         [this, caller] { return make_calls(caller); });
        }
      });
    };
    co_await leat::when_any(leat::when_all(call_from_both_loops(), crash_in_the_middle()),
                            count_connections());
    co_await check_outcome();
  }

 private:
  Task<> make_calls(int caller) {
    std::mt19937 random(static_cast<unsigned>(seed_ * callers + caller));
    const auto draw = [&](double most) {
      return std::uniform_real_distribution(0.0, most)(random);
    };
    while (!finishing_) {
      const int id = ++calls_;
      Call call(db_, id, random() % 8 == 0 ? draw(0.03) : draw(0.001));
      const auto kind = random() % 7;
      Task<> task = kind == 0   ? call.transaction(false)
                    : kind == 1 ? call.batch()
                    : kind == 2 ? call.copy_in()
                    : kind == 3 ? call.transaction(true)
                    : kind == 4 ? call.leave_stream_early()
                    : kind == 5 ? call.leave_copy_early()
                                : call.query();
      // Some are patient, so that calls succeed however loaded the machine is.
      const std::chrono::duration<double> limit(random() % 4 == 0 ? 60 : draw(0.03));
      const auto outcome = co_await leat::timeout(limit, leat::attempt(std::move(task)));
      const bool commit_is_awaited = kind == 0;
      if (outcome.timed_out()) {
        ++timeouts_;
        if (commit_is_awaited || kind == 3) note(undone_, id);
      } else if (outcome.value()) {
        if (kind < 3) note(written_, id);
      } else if (outcome.value().message() == "given up") {
        note(undone_, id);
      } else {
        check_failure(outcome.value());
        co_await leat::sleep(20ms);
      }
    }
  }

  void note(std::set<int>& ids, int id) {
    const std::lock_guard guard(mutex_);
    ids.insert(id);
  }

  void check_failure(const leat::Result<>& outcome) const {
    const std::error_code code = outcome.error();
    const bool is_outage = code == Errc::lost || code == Errc::outcome_unknown ||
                           code == Errc::unavailable || code == Errc::cannot_connect_now;
    CHECK_MESSAGE((is_outage && crashed_), outcome.message());
  }

  Task<> crash_in_the_middle() {
    co_await let_half_of_the_calls_pass();
    crashed_ = true;
    co_await stop_server(SIGQUIT);
    co_await start_server();
    calls_before_return_ = calls_;
    co_await let_half_of_the_calls_pass();
    finishing_ = true;
  }

  Task<> let_half_of_the_calls_pass() {
    const int goal = calls_ + setting("LEAT_POSTGRES_CALLS", 1000) / 2;
    while (calls_ < goal) co_await leat::sleep(5ms);
  }

  Task<int> connections_where(std::string condition) {
    return value_of<int>(
        observer_,
        "select count(*) from pg_stat_activity where application_name = 'stress' and " + condition);
  }

  Task<> count_connections() {
    while (true) {
      const auto count = co_await leat::attempt(connections_where("true"));
      if (count) most_connections_ = std::max(most_connections_, *count);
      co_await leat::sleep(2ms);
    }
  }

  Task<> check_outcome() {
    CHECK(most_connections_ == pool_size);
    co_await until(
        [&]() -> Task<bool> { co_return co_await connections_where("state <> 'idle'") == 0; });

    const auto counts = co_await db_.query<int, int>("select id, count(*) from t group by id");
    std::set<int> stored;
    for (const auto& [id, rows] : counts) {
      CHECK(rows == 2);
      CHECK(!undone_.contains(id));
      stored.insert(id);
    }
    CHECK(std::ranges::includes(stored, written_));
    CHECK(timeouts_ > 0);
    REQUIRE(!written_.empty());
    CHECK(*written_.rbegin() > calls_before_return_);
  }

  const int seed_ = setting("LEAT_POSTGRES_SEED", 1);
  postgres::Client db_{server("application_name=stress"),
                       {.connections = pool_size, .max_prepared = 4}};
  postgres::Client observer_{server()};
  std::atomic<int> calls_ = 0;
  std::atomic<int> timeouts_ = 0;
  std::atomic<bool> crashed_ = false;
  std::atomic<bool> finishing_ = false;
  int calls_before_return_ = 0;
  int most_connections_ = 0;

  std::mutex mutex_;
  std::set<int> written_;
  std::set<int> undone_;
};

TEST_CASE("random timeouts and a crash give no caller another's reply, and overfill no pool") {
  Stress stress;
  leat::run({.threads = 2}, [&] { return stress.run(); });
}

}  // namespace
}  // namespace postgres_test
