// Each workload's argument is a connection string. runner/workloads/postgres.py makes the tables.

#include <algorithm>
#include <cstdint>
#include <utility>

#include <leat/postgres.hpp>

#include "../leat/common.hpp"

namespace bench {
namespace {

using leat::postgres::Client;

constexpr Number table_size = 8000;
constexpr Number pipeline_size = 100;
constexpr const char* select_one = "select n from numbers where id = $1";

Task<Number> select_in_turn(Client& db, Number count) {
  Number sum = 0;
  for (Number i = 0; i < count; ++i) {
    const auto [n] = co_await db.query_one<Number>(select_one, i % table_size);
    sum += n;
  }
  co_return sum;
}

Task<Number> select_in_pipelines(Client& db, Number count) {
  Number sum = 0;
  for (Number i = 0; i < count;) {
    leat::postgres::Batch batch;
    while (batch.size() < pipeline_size) batch.add(select_one, i++ % table_size);
    const auto results = co_await db.run(std::move(batch));
    for (const auto& rows : results) sum += std::get<0>(rows.as<Number>().at(0));
  }
  co_return sum;
}

Task<Number> copy_in(Client& db, Number count) {
  const auto write = [count](leat::postgres::CopyWriter& copy) -> Task<> {
    for (Number i = 0; i < count; ++i) co_await copy.write_row(i, "a line of some 30 characters");
  };
  co_return co_await db.copy_in("copy lines from stdin", write);
}

Task<Number> copy_out(Client& db, Number /*count*/) {
  Number lines = 0;
  auto pieces = db.copy_out("copy lines to stdout");
  while (const auto piece = co_await pieces.next()) {
    lines += static_cast<Number>(std::ranges::count(*piece, '\n'));
  }
  co_return lines;
}

/// Connecting is not timed, as it is not for pgbench and psql.
template <Task<Number> (*work)(Client&, Number)>
Task<Sample> timed(const Job& job) {
  Client db(job.args.at(0));
  co_await db.execute("select");
  const Meter meter;
  const Number checksum = co_await work(db, job.count);
  co_return meter.read(checksum);
}

const Workload select_workload("postgres-select", on_one_loop(timed<select_in_turn>));
const Workload pipeline_workload("postgres-pipeline", on_one_loop(timed<select_in_pipelines>));
const Workload copy_in_workload("postgres-copy-in", on_one_loop(timed<copy_in>));
const Workload copy_out_workload("postgres-copy-out", on_one_loop(timed<copy_out>));

}  // namespace
}  // namespace bench
