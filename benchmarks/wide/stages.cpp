#include <algorithm>
#include <deque>
#include <ranges>
#include <span>
#include <vector>

#include <leat/stages.hpp>

#include "wide.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;
using leat::RunsOn;
using leat::StageOptions;
using Step = leat::Stage<Number, Number>;

constexpr auto pass = [](auto item) { return item; };

std::vector<Number> copy(std::span<Number> items) {
  return {items.begin(), items.end()};
}

/// A backend that answers everybody once a turn. Handlers really wait for it, and at little cost.
class Backend {
 public:
  auto handler() {
    return [this](Number x) -> Task<Number> {
      co_await answered_.wait();
      co_return x;
    };
  }

  Task<> run() {
    while (true) {
      co_await leat::yield();
      answered_.set();
      answered_.reset();
    }
  }

 private:
  leat::Event answered_;
};

/// Injects the indices into `first`, and sums what comes out of `last`.
template <class Item>
Task<Sample> feed(const Job& job, leat::Supervisor& supervisor, leat::Stage<Item, Item>& first,
                  leat::Stage<Item, Item>& last) {
  Number sum = 0;
  leat::Stage<Item> sink({.name = "sink"}, [&sum](const Item& item) { sum += item; });
  last.set_next(sink);
  supervisor.add(sink);
  const Meter meter;
  co_await supervisor.run([&]() -> Task<> {
    for (Number i = 0; i < job.count; ++i) co_await first.inject(Item(i));
  });
  co_return meter.read(sum);
}

/// The same for one stage. It has keys if `keys` is not 0.
template <class Item = Number>
Task<Sample> through(const Job& job, StageOptions options, auto handler, Number keys = 0) {
  leat::Stage<Item, Item> stage(options, handler);
  if constexpr (std::is_same_v<Item, Number>) {
    if (keys > 0) stage.key_by([keys](Number x) { return x % keys; });
  }
  leat::Supervisor supervisor(stage);
  co_return co_await feed(job, supervisor, stage, stage);
}

Task<Sample> beside(Backend& backend, Task<Sample> workload) {
  co_return *std::get<0>(co_await leat::when_any(std::move(workload), backend.run()));
}

Task<Sample> through_backend(const Job& job, StageOptions options, Number keys = 0) {
  Backend backend;
  co_return co_await beside(backend, through(job, options, backend.handler(), keys));
}

Task<Sample> call(const Job& job, StageOptions options, auto handler) {
  Step stage(options, handler);
  leat::Supervisor supervisor(stage);
  co_return co_await supervisor.run(in_a_crowd(job, [&](Number i) { return stage.call(i); }));
}

Task<Sample> per_worker(const Job& job, StageOptions options) {
  Backend backend;
  const auto handler = leat::per_worker([&backend] { return backend.handler(); });
  co_return co_await beside(backend, through(job, options, handler));
}

/// Two stages in a row, on one backend.
Task<Sample> share_ceiling(const Job& job) {
  Backend backend;
  Step first({.capacity = size_of(job)}, backend.handler());
  Step second({.capacity = size_of(job)}, backend.handler());
  first.set_next(second);
  leat::Supervisor supervisor(first, second);
  supervisor.share_ceiling(first, second);
  co_return co_await beside(backend, feed(job, supervisor, first, second));
}

Task<Sample> call_backend(const Job& job) {
  Backend backend;
  co_return co_await beside(backend, call(job, {}, backend.handler()));
}

Task<Sample> chain(const Job& job) {
  const Number length = size_of(job);
  std::deque<Step> steps;
  leat::Supervisor supervisor;
  for (Number i = 0; i < length; ++i) {
    supervisor.add(steps.emplace_back(StageOptions{}, pass));
    if (i > 0) steps[i - 1].set_next(steps[i]);
  }
  co_return co_await feed(job, supervisor, steps.front(), steps.back());
}

/// Each item puts two more into the next stage of a ring, as a crawler does, until the indices are
/// used up.
Task<Sample> cycle(const Job& job, std::size_t length) {
  Number sum = 0;
  std::deque<leat::Stage<Number>> ring;
  leat::Supervisor supervisor;
  for (std::size_t i = 0; i < length; ++i) {
    const auto expand = [&, next = (i + 1) % length](Number x) -> Task<> {
      sum += x;
      for (const Number child : {2 * x + 1, 2 * x + 2}) {
        if (child < job.count) co_await ring[next].inject(child);
      }
    };
    supervisor.add(ring.emplace_back(StageOptions{.capacity = size_of(job)}, expand));
  }
  const Meter meter;
  co_await supervisor.run(ring.front().inject(0));
  co_return meter.read(sum);
}

Task<Sample> from_a_thread(const Job& job) {
  Number sum = 0;
  leat::Stage<Number> stage({.capacity = size_of(job)}, [&sum](Number x) { sum += x; });
  leat::Supervisor supervisor(stage);
  const Meter meter;
  co_await supervisor.run(leat::blocking([&] {
    for (Number i = 0; i < job.count; ++i) stage.blocking_inject(i);
  }));
  co_return meter.read(sum);
}

/// Yields whenever it is refused.
Task<Sample> try_inject(const Job& job) {
  Number sum = 0;
  leat::Stage<Number> stage({.capacity = size_of(job)}, [&sum](Number x) { sum += x; });
  leat::Supervisor supervisor(stage);
  const Meter meter;
  co_await supervisor.run([&]() -> Task<> {
    for (Number i = 0; i < job.count; ++i) {
      while (!stage.try_inject(i)) co_await leat::yield();
    }
  });
  co_return meter.read(sum);
}

/// Every item fails.
template <bool awaited>
Task<Sample> on_error(const Job& job) {
  Number sum = 0;
  Step stage({.capacity = size_of(job)}, [](Number) -> Number { throw std::exception(); });
  if constexpr (awaited) {
    stage.on_error([&sum](std::exception_ptr, Number& x) -> Task<> {
      const Number result = co_await later(x);
      sum += result;
    });
  } else {
    stage.on_error([&sum](const std::exception_ptr&, Number& x) { sum += x; });
  }
  leat::Supervisor supervisor(stage);
  Sample sample = co_await feed(job, supervisor, stage, stage);
  sample.checksum = sum;
  co_return sample;
}

/// Items weigh 1 to 3 bytes, and it is their weight that fills the stage, at about `size_of(job)`.
Task<Sample> weighed(const Job& job, auto handler) {
  Step stage({.capacity = job.count, .max_bytes = 2 * size_of(job)}, handler);
  stage.weigh_by([](Number x) { return 1 + x % 3; });
  leat::Supervisor supervisor(stage);
  co_return co_await feed(job, supervisor, stage, stage);
}

Task<Sample> weighed_backend(const Job& job) {
  Backend backend;
  co_return co_await beside(backend, weighed(job, backend.handler()));
}

/// Every `period`th item throws a `Failure` the first time, and is tried again.
template <class Failure>
Task<Sample> retry(const Job& job, StageOptions options, Number period, Number keys = 0) {
  Backend backend;
  std::vector<bool> has_failed(job.count);
  const auto handler = [&, ask = backend.handler()](const Number& x) -> Task<Number> {
    const Number answer = co_await ask(x);
    if (x % period != 0 || has_failed[x]) co_return answer;
    has_failed[x] = true;
    throw Failure();
  };
  options.retry = {.attempts = 2, .backoff = 1us};
  co_return co_await beside(backend, through(job, options, handler, keys));
}

/// One item in a thousand is bad, and each batch that has one is split until it fails alone.
Task<Sample> split(const Job& job) {
  const auto is_bad = [](Number x) { return x % 1000 == 0; };
  Step stage({.retry = {.attempts = 2, .backoff = 1us}},
             leat::batched({.size = size_of(job)}, [is_bad](std::span<Number> items) {
               if (std::ranges::any_of(items, is_bad)) throw std::exception();
               return copy(items);
             }));
  Number failed = 0;
  stage.on_error([&failed](const std::exception_ptr&, Number& x) { failed += x; });
  leat::Supervisor supervisor(stage);
  Sample sample = co_await feed(job, supervisor, stage, stage);
  sample.checksum += failed;
  co_return sample;
}

/// Each item gives `size_of(job)` outputs, and the count is of those.
Task<Sample> generator(const Job& job) {
  const Number length = size_of(job);
  const auto expand = [length](Number x) -> leat::Generator<Number> {
    for (Number i = 0; i < length; ++i) co_yield x* length + i;
  };
  const Job inputs{.count = job.count / length, .args = job.args};
  co_return co_await through(inputs, {}, expand);
}

/// One stage gives each output to two, which add up the even and the odd ones.
Task<Sample> fan_out(const Job& job) {
  const StageOptions options{.capacity = size_of(job)};
  Number sum = 0;
  Step source(options, pass);
  leat::Stage<Number> even(options, [&sum](Number x) { sum += x % 2 == 0 ? x : 0; });
  leat::Stage<Number> odd(options, [&sum](Number x) { sum += x % 2 == 1 ? x : 0; });
  source.set_next(even, odd);
  leat::Supervisor supervisor(source, even, odd);
  const Meter meter;
  co_await supervisor.run([&]() -> Task<> {
    for (Number i = 0; i < job.count; ++i) co_await source.inject(i);
  });
  co_return meter.read(sum);
}

/// Runs of `size_of(job)` stages that each have an `on_drain`. The count is of those callbacks.
Task<Sample> on_drain(const Job& job) {
  Number sum = 0;
  const Meter meter;
  for (Number i = 0; i < job.count;) {
    std::deque<Step> steps;
    leat::Supervisor supervisor;
    for (; steps.size() < size_of(job) && i < job.count; ++i) {
      steps.emplace_back(StageOptions{}, pass).on_drain([&sum, i] { sum += i; });
      supervisor.add(steps.back());
    }
    co_await supervisor.run(leat::yield());
  }
  co_return meter.read(sum);
}

Task<Sample> pipeline(const Job& job) {
  const StageOptions options{.capacity = size_of(job)};
  Number sum = 0;
  const Meter meter;
  co_await leat::pipeline(std::views::iota(Number{0}, job.count))
      .then(options, pass)
      .then(options, [&sum](Number x) { sum += x; })
      .run();
  co_return meter.read(sum);
}

/// The handler answers with its caller's task-local value.
Task<Sample> call_with_local(const Job& job) {
  leat::TaskLocal<Number> index;
  Step stage({}, [&index](Number) { return *index.get(); });
  leat::Supervisor supervisor(stage);
  const auto ask = [&stage]() -> Task<Number> { co_return co_await stage.call(0); };
  co_return co_await supervisor.run(in_a_crowd(job, [&](Number i) { return index.with(i, ask); }));
}

/// Takes reports of `size_of(job)` stages, and writes each as a table and as metrics.
Task<Sample> report(const Job& job) {
  std::deque<Step> steps;
  leat::Supervisor supervisor;
  while (steps.size() < size_of(job)) {
    supervisor.add(steps.emplace_back(StageOptions{.name = std::to_string(steps.size())}, pass));
  }
  co_return co_await supervisor.run([&]() -> Task<Sample> {
    for (Step& step : steps) co_await step.call(0);
    const Meter meter;
    Number sum = 0;
    for (Number i = 0; i < job.count; ++i) {
      const leat::Report taken = supervisor.report();
      if (to_string(taken).size() < prometheus(taken).size()) sum += i * taken.stages.back().done;
    }
    co_return meter.read(sum);
  });
}

/// Calls one stage, among `size_of(job)` idle ones of the same supervisor.
Task<Sample> among_idle(const Job& job) {
  std::deque<Step> idle;
  // Its batches need the supervisor for every call.
  Step busy({}, leat::batched({.size = 2}, copy));
  leat::Supervisor supervisor(busy);
  while (idle.size() < size_of(job)) supervisor.add(idle.emplace_back(StageOptions{}, pass));
  co_return co_await supervisor.run([&]() -> Task<Sample> {
    co_await busy.call(0);
    const Meter meter;
    Number sum = 0;
    for (Number i = 0; i < job.count; ++i) sum += co_await busy.call(i);
    co_return meter.read(sum);
  });
}

/// The whole life of a stage and its supervisor, for one call.
Task<Number> run_once(Number i) {
  Step stage({}, pass);
  leat::Supervisor supervisor(stage);
  co_return co_await supervisor.run(stage.call(i));
}

StageOptions with_capacity(const Job& job) {
  return {.capacity = size_of(job)};
}

StageOptions with_workers(const Job& job, RunsOn runs_on = RunsOn::loop, bool ordered = false) {
  const Number count = size_of(job);
  return {.min_workers = count, .max_workers = count, .runs_on = runs_on, .ordered = ordered};
}

/// Makes a workload that runs on `size_of(job)` loops, however many cores there are.
auto on_loops(Task<Sample> (*body)(const Job&)) {
  return
      [body](const Job& job) { return leat::run({.threads = size_of(job)}, body, std::cref(job)); };
}

const Workload stage_workloads[] = {
    {"stage-200B",
     on_all_cores([](const Job& job) { return through<Large>(job, with_capacity(job), pass); })},
    {"stage-move-only",
     on_all_cores([](const Job& job) { return through<MoveOnly>(job, with_capacity(job), pass); })},
    {"stage-yields",
     on_all_cores([](const Job& job) { return through(job, with_capacity(job), later); })},
    {"stage-waits",
     on_all_cores([](const Job& job) { return through_backend(job, with_capacity(job)); })},
    {"stage-workers",
     on_all_cores([](const Job& job) { return through_backend(job, with_workers(job)); })},
    {"stage-ordered", on_all_cores([](const Job& job) {
       return through_backend(job, with_workers(job, RunsOn::loop, true));
     })},
    {"stage-keyed",
     on_all_cores([](const Job& job) { return through(job, {}, pass, size_of(job)); })},
    {"stage-keyed-waits",
     on_all_cores([](const Job& job) { return through_backend(job, {}, size_of(job)); })},
    {"stage-batched", on_all_cores([](const Job& job) {
       return through(job, {}, leat::batched({.size = size_of(job)}, copy));
     })},
    {"stage-shedding", on_all_cores([](const Job& job) {
       return through(job, {.capacity = size_of(job), .shed_after = long_timeout}, pass);
     })},
    {"stage-keyed-shedding", on_one_loop([](const Job& job) {
       const StageOptions options{.capacity = size_of(job), .shed_after = long_timeout};
       return through_backend(job, options, job.count);
     })},
    {"stage-among-idle", on_one_loop(among_idle)},
    {"stage-all_loops", on_all_cores([](const Job& job) {
       return through(job, {.capacity = size_of(job), .runs_on = RunsOn::all_loops}, pass);
     })},
    {"stage-threads", on_all_cores([](const Job& job) {
       return through(job, with_workers(job, RunsOn::threads), pass);
     })},
    {"stage-call", on_all_cores([](const Job& job) { return call(job, {}, pass); })},
    {"stage-call-threads",
     on_all_cores([](const Job& job) { return call(job, {.runs_on = RunsOn::threads}, pass); })},
    {"stage-call-waits", on_one_loop(call_backend)},
    {"stage-blocking_inject", on_one_loop(from_a_thread)},
    {"stage-try_inject", on_one_loop(try_inject)},
    {"stage-on_error", on_one_loop(on_error<false>)},
    {"stage-on_error-awaited", on_one_loop(on_error<true>)},
    {"stage-weigh_by", on_one_loop([](const Job& job) { return weighed(job, pass); })},
    {"stage-weigh_by-waits", on_one_loop(weighed_backend)},
    {"stage-timeout", on_one_loop([](const Job& job) {
       StageOptions options = with_workers(job);
       options.timeout = long_timeout;
       return through_backend(job, options);
     })},
    {"stage-retry-unused", on_one_loop([](const Job& job) {
       return through(job, {.capacity = size_of(job), .retry = {.attempts = 3}}, pass);
     })},
    {"stage-retry",
     on_one_loop([](const Job& job) { return retry<std::exception>(job, with_workers(job), 1); })},
    {"stage-retry-ordered", on_one_loop([](const Job& job) {
       return retry<std::exception>(job, with_workers(job, RunsOn::loop, true), 16);
     })},
    {"stage-retry-keyed", on_one_loop([](const Job& job) {
       return retry<std::exception>(job, with_workers(job), 16, size_of(job));
     })},
    {"stage-Overloaded", on_one_loop([](const Job& job) {
       return retry<leat::Overloaded>(job, with_workers(job), 16);
     })},
    {"stage-split", on_one_loop(split)},
    {"stage-generator", on_one_loop(generator)},
    {"stage-fan-out", on_one_loop(fan_out)},
    {"stage-on_drain", on_one_loop(on_drain)},
    {"stage-pipeline", on_one_loop(pipeline)},
    {"stage-call-TaskLocal", on_one_loop(call_with_local)},
    {"stage-loops",
     on_loops([](const Job& job) { return through(job, {.runs_on = RunsOn::all_loops}, pass); })},
    {"stage-loops-yields",
     on_loops([](const Job& job) { return through(job, {.runs_on = RunsOn::all_loops}, later); })},
    {"stage-loops-computes", on_loops([](const Job& job) {
       return through(job, {.runs_on = RunsOn::all_loops}, [](Number x) {
         heavy_step(x);
         return x;
       });
     })},
    {"stage-per_worker",
     on_one_loop([](const Job& job) { return per_worker(job, with_workers(job)); })},
    {"stage-classic", on_one_loop([](const Job& job) {
       return through_backend(job, {.capacity = size_of(job), .tuning = leat::Tuning::classic});
     })},
    {"stage-share_ceiling", on_one_loop(share_ceiling)},
    {"stage-report", on_one_loop(report)},
    {"stage-run", on_one_loop([](const Job& job) { return in_a_crowd(job, run_once); })},
    {"stage-chain", on_one_loop(chain)},
    {"stage-feeds-itself", on_one_loop([](const Job& job) { return cycle(job, 1); })},
    {"stage-cycle", on_one_loop([](const Job& job) { return cycle(job, 2); })},
};

}  // namespace
}  // namespace bench
