#include "common.hpp"

namespace bench {
namespace {

using Channel = leat::Channel<Number>;

Task<> produce(Channel& out, Number first, Number count) {
  for (Number i = first; i < first + count; ++i) co_await out.send(i);
}

Task<> consume(Channel& in, Number count, Number& sum) {
  for (Number i = 0; i < count; ++i) {
    const auto x = co_await in.receive();
    sum += *x;
  }
}

Task<> relay(Channel& in, Channel& out, Number count) {
  for (Number i = 0; i < count; ++i) {
    const auto x = co_await in.receive();
    co_await out.send(*x);
  }
}

Task<> ask(Channel& out, Channel& in, Number count, Number& sum) {
  for (Number i = 0; i < count; ++i) {
    co_await out.send(i);
    const auto x = co_await in.receive();
    sum += *x;
  }
}

Task<Sample> ping_pong(const Job& job) {
  Channel ping(1);
  Channel pong(1);
  const Meter meter;
  Number sum = 0;
  co_await leat::when_all(relay(ping, pong, job.count), ask(ping, pong, job.count, sum));
  co_return meter.read(sum);
}

template <Number pairs>
Task<Sample> channel(const Job& job) {
  Channel queue(queue_capacity);
  const Meter meter;
  Number sum = 0;
  const Number share = job.count / pairs;
  co_await leat::with_scope([&](Scope& scope) -> Task<> {
    for (Number i = 0; i < pairs; ++i) {
      scope.spawn(produce, std::ref(queue), i * share, share);
      scope.spawn(consume, std::ref(queue), share, std::ref(sum));
    }
    co_return;
  });
  co_return meter.read(sum);
}

Task<Sample> channel_across(const Job& job) {
  Channel queue(queue_capacity);
  const Meter meter;
  Number sum = 0;
  co_await leat::when_all(leat::on_loop(1, produce, std::ref(queue), Number{0}, job.count),
                          consume(queue, job.count, sum));
  co_return meter.read(sum);
}

Task<Sample> parked(const Job& job) {
  Channel gate(0);
  Number sum = 0;
  const auto park = [&](Number i) -> Task<> {
    sum += i;
    co_await gate.receive();
  };
  const Meter meter;
  Sample sample;
  co_await leat::with_scope([&](Scope& scope) -> Task<> {
    for (Number i = 0; i < job.count; ++i) scope.spawn(std::ref(park), i);
    // Tasks start in order, so the others are all parked when this one runs again.
    co_await leat::yield();
    sample = meter.read(sum);
    gate.close();
  });
  co_return sample;
}

const Workload channel_workloads[] = {
    {"ping-pong", on_one_loop(ping_pong)},    {"channel", on_one_loop(channel<1>)},
    {"channel-4x4", on_one_loop(channel<4>)}, {"channel-across", on_all_cores(channel_across)},
    {"parked", on_one_loop(parked)},
};

}  // namespace
}  // namespace bench
