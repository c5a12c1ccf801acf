#include <string>

#include <leat/redis.hpp>

#include "../leat/common.hpp"

namespace bench {
namespace {

/// The arguments are a port, and how many tasks share the connection with a command each.
Task<Sample> increment(const Job& job) {
  leat::redis::Client client({.address = "127.0.0.1:" + job.args.at(0)});
  const Number depth = std::stoul(job.args.at(1));
  Number sum = 0;
  const auto caller = [&](Number first) -> Task<> {
    for (Number i = first; i < job.count; i += depth) {
      const leat::redis::Reply count = co_await client.call("INCR", "counter");
      sum += static_cast<Number>(count.integer() - 1);
    }
  };
  const Meter meter;
  co_await spawn_and_join(depth, caller);
  co_return meter.read(sum);
}

const Workload increment_workload("redis", on_one_loop(increment));

}  // namespace
}  // namespace bench
