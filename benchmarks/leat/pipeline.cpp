#include <leat/stages.hpp>

#include "common.hpp"

namespace bench {
namespace {

template <auto step, leat::RunsOn runs_on>
Task<Sample> pipeline(const Job& job) {
  Number sum = 0;
  leat::Stage<Number, Number> first({.name = "first", .runs_on = runs_on}, step);
  leat::Stage<Number, Number> second({.name = "second", .runs_on = runs_on}, step);
  leat::Stage<Number, Number> third({.name = "third", .runs_on = runs_on}, step);
  leat::Stage<Number, Number> fourth({.name = "fourth", .runs_on = runs_on}, step);
  // On one loop, as the peers' sinks are serial.
  leat::Stage<Number> sink({.name = "sink"}, [&sum](Number x) { sum += x; });
  first.set_next(second);
  second.set_next(third);
  third.set_next(fourth);
  fourth.set_next(sink);
  leat::Supervisor supervisor(first, second, third, fourth, sink);

  const Meter meter;
  co_await supervisor.run([&]() -> Task<> {
    for (Number i = 0; i < job.count; ++i) co_await first.inject(i);
  });
  co_return meter.read(sum);
}

const Workload pipeline_workloads[] = {
    {"pipeline", on_one_loop(pipeline<light_step, leat::RunsOn::loop>)},
    {"pipeline-across", on_all_cores(pipeline<light_step, leat::RunsOn::all_loops>)},
    {"pipeline-cpu", on_all_cores(pipeline<heavy_step, leat::RunsOn::all_loops>)},
};

}  // namespace
}  // namespace bench
