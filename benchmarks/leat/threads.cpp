#include "common.hpp"

namespace bench {
namespace {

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
    {"blocking", on_one_loop(blocking)},
};

}  // namespace
}  // namespace bench
