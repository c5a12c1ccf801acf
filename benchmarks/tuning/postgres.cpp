#include "postgres.hpp"

#include <stdexcept>

#if __has_include(<leat/postgres.hpp>)

#include <cstdint>
#include <cstdlib>

#include <leat/postgres.hpp>

#include "sweep.hpp"

namespace tuning {
namespace {

constexpr std::uint64_t products = 8;
constexpr int rounds = 4;

/// Anew for each run, since the dead versions of a row slow down its updates.
leat::Task<> make_tables(leat::postgres::Client& db) {
  co_await db.execute(
      "drop table if exists stock, sales;"
      "create table stock (product bigint primary key, amount bigint);"
      "create table sales (id bigint, product bigint)");
  co_await db.execute("insert into stock select generate_series(0, $1 - 1), 0", products);
}

/// Holds a product's row from the update to the end of the commit. Too few workers leave the server
/// waiting for the client and the disk. Too many spend its time on the queues for the rows.
leat::Task<> sell(leat::postgres::Client& db, std::uint64_t sale) {
  // Scrambled, so that neighbours collide as random ones would.
  const std::uint64_t mixed = sale * sale * 0x9e3779b97f4a7c15U;
  const std::uint64_t product = (mixed >> 32U) % products;
  co_await db.transaction([&](leat::postgres::Transaction& t) -> leat::Task<> {
    co_await t.execute("update stock set amount = amount - 1 where product = $1", product);
    co_await t.execute("insert into sales values ($1, $2)", sale, product);
  });
}

/// Opens every connection, so that no policy pays for that.
leat::Task<> warm_up(leat::postgres::Client& db, std::size_t connections) {
  co_await leat::with_scope([&](leat::Scope& scope) {
    for (std::size_t count = 0; count < connections; ++count) {
      scope.spawn([&]() -> leat::Task<> { co_await db.execute("select pg_sleep(1)"); });
    }
  });
}

}  // namespace

void print_postgres(Seconds length) {
  if (std::getenv("LEAT_POSTGRES") == nullptr) {
    throw std::runtime_error("run this under scripts/with_postgres.sh, since it makes tables");
  }
  // Far more than the table can use, so that it is the stage that has to find the limit.
  constexpr std::size_t connections = 128;
  leat::postgres::Client db("", {.connections = connections});
  leat::run([&] { return warm_up(db, connections); });
  print_sweep(
      {.name = "sell"}, length, [&](std::uint64_t sale) { return sell(db, sale); }, rounds,
      [&] { leat::run([&] { return make_tables(db); }); });
}

}  // namespace tuning

#else

void tuning::print_postgres(Seconds /*length*/) {
  throw std::runtime_error("this build has no leat-postgres: install Debian's libpq-dev");
}

#endif
