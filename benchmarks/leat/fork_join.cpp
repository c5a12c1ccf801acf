#include <array>
#include <numeric>

#include "common.hpp"

namespace bench {
namespace {

Task<> skynet_node(Number first, Number leaves, Number* result) {
  if (leaves == 1) {
    *result = first;
    co_return;
  }
  const Number share = leaves / skynet_fanout;
  std::array<Number, skynet_fanout> sums{};
  co_await leat::with_scope([&](Scope& scope) -> Task<> {
    for (Number i = 0; i < skynet_fanout; ++i) {
      scope.spawn_anywhere(skynet_node, first + i * share, share, &sums[i]);
    }
    co_return;
  });
  *result = std::reduce(sums.begin(), sums.end());
}

Task<Sample> skynet(const Job& job) {
  const Meter meter;
  Number sum = 0;
  co_await skynet_node(0, skynet_leaves(job.count), &sum);
  co_return meter.read(sum);
}

// One half is spawned and the other is called, as in the peer.
Task<> fib_by_spawning(Number n, Number* result) {
  if (n < 2) {
    *result = n;
    co_return;
  }
  Number left = 0;
  Number right = 0;
  co_await leat::with_scope([&](Scope& scope) {
    scope.spawn_anywhere(fib_by_spawning, n - 1, &left);
    return fib_by_spawning(n - 2, &right);
  });
  *result = left + right;
}

Task<Sample> fib_spawn(const Job& job) {
  const Meter meter;
  Number result = 0;
  co_await fib_by_spawning(fib_argument(job.count), &result);
  co_return meter.read(result);
}

Task<Number> fib_by_when_all(Number n) {
  if (n < 2) co_return n;
  const auto halves = co_await leat::when_all(fib_by_when_all(n - 1), fib_by_when_all(n - 2));
  co_return std::get<0>(halves) + std::get<1>(halves);
}

Task<Sample> fib_when_all(const Job& job) {
  const Meter meter;
  const Number result = co_await fib_by_when_all(fib_argument(job.count));
  co_return meter.read(result);
}

const Workload fork_join_workloads[] = {
    {"skynet", on_all_cores(skynet)},
    {"skynet-one-loop", on_one_loop(skynet)},
    {"fib-spawn", on_all_cores(fib_spawn)},
    {"fib-when-all", on_one_loop(fib_when_all)},
};

}  // namespace
}  // namespace bench
