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

constexpr auto waiting_step = [](Number x) -> Task<Number> {
  co_await leat::yield();
  co_return light_step(x);
};

Task<Sample> stage_call(const Job& job) {
  leat::Stage<Number, Number> stage({.name = "service"}, light_step);
  leat::Supervisor supervisor(stage);
  Number sum = 0;
  const auto caller = [&](Number first) -> Task<> {
    for (Number i = first; i < job.count; i += callers) {
      const auto answer = co_await leat::timeout(long_timeout, stage.call(i));
      sum += answer.value();
    }
  };
  const Meter meter;
  co_await supervisor.run([&]() -> Task<> { co_await spawn_and_join(callers, caller); });
  co_return meter.read(sum);
}

Task<Sample> stage_on_threads(const Job& job) {
  Number sum = 0;
  leat::Stage<Number, Number> stage({.name = "work", .runs_on = leat::RunsOn::threads}, light_step);
  leat::Stage<Number> sink({.name = "sink"}, [&sum](Number x) { sum += x; });
  stage.set_next(sink);
  leat::Supervisor supervisor(stage, sink);

  const Meter meter;
  co_await supervisor.run([&]() -> Task<> {
    for (Number i = 0; i < job.count; ++i) co_await stage.inject(i);
  });
  co_return meter.read(sum);
}

const Workload pipeline_workloads[] = {
    {"pipeline", on_one_loop(pipeline<light_step, leat::RunsOn::loop>)},
    {"pipeline-across", on_all_cores(pipeline<light_step, leat::RunsOn::all_loops>)},
    {"pipeline-cpu", on_all_cores(pipeline<heavy_step, leat::RunsOn::all_loops>)},
    {"pipeline-waiting", on_one_loop(pipeline<waiting_step, leat::RunsOn::loop>)},
    {"stage-call", on_one_loop(stage_call)},
    {"stage-threads", on_one_loop(stage_on_threads)},
};

}  // namespace
}  // namespace bench
