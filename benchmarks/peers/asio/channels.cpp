#include <deque>
#include <string>
#include <thread>
#include <vector>

#include <asio/experimental/channel.hpp>
#include <asio/experimental/concurrent_channel.hpp>

#include "common.hpp"

namespace bench {
namespace {

using Signature = void(asio::error_code, Number);
using Traits = asio::experimental::channel_traits<>;
using Channel = asio::experimental::basic_channel<Executor, Traits, Signature>;
using SharedChannel = asio::experimental::basic_concurrent_channel<Executor, Traits, Signature>;

constexpr auto into(Number& value) {
  return [&value](asio::error_code, Number received) { value = received; };
}

Task<> produce(auto& out, Number first, Number count) {
  for (Number i = first; i < first + count; ++i) {
    if (!out.try_send(asio::error_code(), i))
      co_await out.async_send(asio::error_code(), i, use_task);
  }
}

Task<> relay(auto& in, auto& out, Number count, auto step) {
  for (Number i = 0, x = 0; i < count; ++i) {
    if (!in.try_receive(into(x))) x = co_await in.async_receive(use_task);
    x = step(x);
    if (!out.try_send(asio::error_code(), x))
      co_await out.async_send(asio::error_code(), x, use_task);
  }
}

Task<> consume(auto& in, Number count, Number& sum) {
  for (Number i = 0, x = 0; i < count; ++i) {
    if (!in.try_receive(into(x))) x = co_await in.async_receive(use_task);
    sum += x;
  }
}

struct Loop {
  explicit Loop(int hint = ASIO_CONCURRENCY_HINT_UNSAFE) : context(hint) {}
  void spawn(Task<> task) { asio::co_spawn(executor, std::move(task), rethrow); }

  asio::io_context context;
  Executor executor = context.get_executor();
};

Sample measure(Loop& loop, const Number& sum) {
  const Meter meter;
  loop.context.run();
  return meter.read(sum);
}

Sample measure(Loop& first, Loop& second, const Number& sum) {
  const Meter meter;
  std::thread thread([&] { second.context.run(); });
  first.context.run();
  thread.join();
  return meter.read(sum);
}

Sample ping_pong(const Job& job) {
  Loop loop;
  Channel ping(loop.executor, 1);
  Channel pong(loop.executor, 1);
  Number sum = 0;
  const auto serve = [&]() -> Task<> {
    for (Number i = 0, x = 0; i < job.count; ++i) {
      if (!ping.try_send(asio::error_code(), i))
        co_await ping.async_send(asio::error_code(), i, use_task);
      if (!pong.try_receive(into(x))) x = co_await pong.async_receive(use_task);
      sum += x;
    }
  };
  loop.spawn(serve());
  loop.spawn(relay(ping, pong, job.count, std::identity()));
  return measure(loop, sum);
}

template <Number pairs>
Sample channel(const Job& job) {
  Loop loop;
  Channel queue(loop.executor, queue_capacity);
  Number sum = 0;
  const Number share = job.count / pairs;
  for (Number i = 0; i < pairs; ++i) {
    loop.spawn(produce(queue, i * share, share));
    loop.spawn(consume(queue, share, sum));
  }
  return measure(loop, sum);
}

Sample channel_across(const Job& job) {
  Loop first(1);
  Loop second(1);
  SharedChannel queue(first.executor, queue_capacity);
  Number sum = 0;
  first.spawn(produce(queue, 0, job.count));
  second.spawn(consume(queue, job.count, sum));
  return measure(first, second, sum);
}

/// Half of the stages on each loop, so that only the queue in the middle is shared.
template <class Middle>
Sample pipeline_on(Loop& first, Loop& second, Number count) {
  Channel a(first.executor, queue_capacity);
  Channel b(first.executor, queue_capacity);
  Middle c(first.executor, queue_capacity);
  Channel d(second.executor, queue_capacity);
  Channel e(second.executor, queue_capacity);
  Number sum = 0;
  first.spawn(produce(a, 0, count));
  first.spawn(relay(a, b, count, light_step));
  first.spawn(relay(b, c, count, light_step));
  second.spawn(relay(c, d, count, light_step));
  second.spawn(relay(d, e, count, light_step));
  second.spawn(consume(e, count, sum));
  return &first == &second ? measure(first, sum) : measure(first, second, sum);
}

Sample pipeline(const Job& job) {
  Loop loop;
  return pipeline_on<Channel>(loop, loop, job.count);
}

Sample pipeline_across(const Job& job) {
  Loop first(1);
  Loop second(1);
  return pipeline_on<SharedChannel>(first, second, job.count);
}

/// How many workers share a channel.
Number pool_size(const Job& job) {
  return std::stoull(job.args.at(0));
}

/// How many of `count` items fall to worker `index` of `workers`.
constexpr Number share_of(Number count, Number index, Number workers) {
  return (count + workers - 1 - index) / workers;
}

Task<> relay_after_a_wait(Executor executor, Channel& in, Channel& out, Number count) {
  for (Number i = 0, x = 0; i < count; ++i) {
    if (!in.try_receive(into(x))) x = co_await in.async_receive(use_task);
    co_await asio::post(executor, use_task);
    x = light_step(x);
    if (!out.try_send(asio::error_code(), x))
      co_await out.async_send(asio::error_code(), x, use_task);
  }
}

Sample pipeline_waiting(const Job& job) {
  Loop loop;
  std::deque<Channel> queues;
  loop.spawn(produce(queues.emplace_back(loop.executor, queue_capacity), 0, job.count));
  for (int stage = 0; stage < 4; ++stage) {
    Channel& in = queues.back();
    Channel& out = queues.emplace_back(loop.executor, queue_capacity);
    for (Number i = 0, workers = pool_size(job); i < workers; ++i) {
      loop.spawn(relay_after_a_wait(loop.executor, in, out, share_of(job.count, i, workers)));
    }
  }
  Number sum = 0;
  loop.spawn(consume(queues.back(), job.count, sum));
  return measure(loop, sum);
}

struct Request {
  Number item = 0;
  Channel* reply = nullptr;
};
using Requests =
    asio::experimental::basic_channel<Executor, Traits, void(asio::error_code, Request)>;

Task<> answer(Requests& requests, Number count) {
  Request request;
  const auto keep = [&request](asio::error_code, Request received) { request = received; };
  for (Number i = 0; i < count; ++i) {
    if (!requests.try_receive(keep)) request = co_await requests.async_receive(use_task);
    request.reply->try_send(asio::error_code(), light_step(request.item));
  }
}

// A caller reuses its reply channel and its timer.
Task<> call(Executor executor, Requests& requests, Number first, Number count, Number& sum) {
  Channel reply(executor, 1);
  Timer timer(executor);
  for (Number i = first; i < count; i += callers) {
    timer.expires_after(long_timeout);
    timer.async_wait([&reply](asio::error_code cancelled) {
      if (!cancelled) reply.cancel();
    });
    const Request request{i, &reply};
    if (!requests.try_send(asio::error_code(), request))
      co_await requests.async_send(asio::error_code(), request, use_task);
    const Number result = co_await reply.async_receive(use_task);
    timer.cancel();
    sum += result;
  }
}

Sample stage_call(const Job& job) {
  Loop loop;
  Requests requests(loop.executor, queue_capacity);
  Number sum = 0;
  for (Number i = 0; i < callers; ++i) loop.spawn(call(loop.executor, requests, i, job.count, sum));
  for (Number i = 0, workers = pool_size(job); i < workers; ++i) {
    loop.spawn(answer(requests, share_of(job.count, i, workers)));
  }
  return measure(loop, sum);
}

/// Each worker has a thread and a loop of its own.
Sample stage_on_threads(const Job& job) {
  Loop loop(1);
  SharedChannel in(loop.executor, queue_capacity);
  SharedChannel out(loop.executor, queue_capacity);
  Number sum = 0;
  loop.spawn(produce(in, 0, job.count));
  loop.spawn(consume(out, job.count, sum));
  std::vector<std::jthread> pool;
  const Meter meter;
  for (Number i = 0, workers = pool_size(job); i < workers; ++i) {
    pool.emplace_back([&, share = share_of(job.count, i, workers)] {
      Loop own(1);
      own.spawn(relay(in, out, share, light_step));
      own.context.run();
    });
  }
  loop.context.run();
  return meter.read(sum);
}

Task<> park(Channel& gate, Number& sum, Number i) {
  sum += i;
  co_await gate.async_receive(use_task);
}

Sample parked(const Job& job) {
  Loop loop;
  Channel gate(loop.executor);
  Number sum = 0;
  const Meter meter;
  for (Number i = 0; i < job.count; ++i) loop.spawn(park(gate, sum, i));
  loop.context.poll();
  return meter.read(sum);
}

const Workload channel_workloads[] = {
    {"ping-pong", ping_pong},    {"channel", channel<1>},
    {"channel-4x4", channel<4>}, {"channel-across", channel_across},
    {"pipeline", pipeline},      {"pipeline-across", pipeline_across},
    {"parked", parked},          {"pipeline-waiting", pipeline_waiting},
    {"stage-call", stage_call},  {"stage-threads", stage_on_threads},
};

}  // namespace
}  // namespace bench
