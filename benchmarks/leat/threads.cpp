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

Task<Sample> blocking(const Job& job) {
  const Meter meter;
  Number sum = 0;
  const auto caller = [&](Number first) -> Task<> {
    for (Number i = first; i < job.count; i += in_flight) {
      const Number result = co_await leat::blocking([i] { return i; });
      sum += result;
    }
  };
  co_await spawn_and_join(in_flight, caller);
  co_return meter.read(sum);
}

const Workload thread_workloads[] = {
    {"skynet", on_all_cores(skynet)},
    {"blocking", on_one_loop(blocking)},
};

}  // namespace
}  // namespace bench
