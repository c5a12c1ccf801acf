// oneTBB, which starts a thread for each core that the process is pinned to.

#include <array>
#include <numeric>
#include <thread>

#include <oneapi/tbb/concurrent_queue.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_group.h>

#include "harness.hpp"

namespace bench {
namespace {

// The stages are parallel filters, so one thread carries an item through all four with no queue.
template <auto step>
Sample pipeline(const Job& job) {
  using tbb::filter_mode;
  Number next = 0;
  alignas(64) Number sum = 0;
  const auto source = tbb::make_filter<void, Number>(filter_mode::serial_out_of_order,
                                                     [&](tbb::flow_control& control) {
                                                       if (next == job.count) control.stop();
                                                       return next++;
                                                     });
  const auto stage = tbb::make_filter<Number, Number>(filter_mode::parallel, step);
  const auto sink =
      tbb::make_filter<Number, void>(filter_mode::serial_out_of_order, [&](Number x) { sum += x; });
  const Meter meter;
  tbb::parallel_pipeline(queue_capacity, source & stage & stage & stage & stage & sink);
  return meter.read(sum);
}

Sample channel_across(const Job& job) {
  tbb::concurrent_bounded_queue<Number> queue;
  queue.set_capacity(queue_capacity);
  const Meter meter;
  std::thread producer([&] {
    for (Number i = 0; i < job.count; ++i) queue.push(i);
  });
  Number sum = 0;
  for (Number i = 0, x = 0; i < job.count; ++i) {
    queue.pop(x);
    sum += x;
  }
  producer.join();
  return meter.read(sum);
}

Number skynet_node(Number first, Number leaves) {
  if (leaves == 1) return first;
  const Number share = leaves / skynet_fanout;
  std::array<Number, skynet_fanout> sums{};
  tbb::task_group children;
  for (Number i = 0; i < skynet_fanout; ++i) {
    children.run([=, &sums] { sums[i] = skynet_node(first + i * share, share); });
  }
  children.wait();
  return std::reduce(sums.begin(), sums.end());
}

Sample skynet(const Job& job) {
  skynet_node(0, 1000);  // Starts the worker threads.
  const Meter meter;
  return meter.read(skynet_node(0, skynet_leaves(job.count)));
}

Number fib_node(Number n) {
  if (n < 2) return n;
  Number left = 0;
  Number right = 0;
  // Quicker than a task_group here, since its tasks live on the stack.
  tbb::parallel_invoke([&] { left = fib_node(n - 1); }, [&] { right = fib_node(n - 2); });
  return left + right;
}

Sample fib(const Job& job) {
  fib_node(15);  // Starts the worker threads.
  const Meter meter;
  return meter.read(fib_node(fib_argument(job.count)));
}

const Workload workloads[] = {
    {"pipeline", pipeline<light_step>},
    {"pipeline-across", pipeline<light_step>},
    {"pipeline-cpu", pipeline<heavy_step>},
    {"channel-across", channel_across},
    {"skynet", skynet},
    {"skynet-one-loop", skynet},
    {"fib-spawn", fib},
    {"fib-when-all", fib},
};

}  // namespace
}  // namespace bench
