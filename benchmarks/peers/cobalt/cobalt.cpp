// Boost.Cobalt. Its promises start eagerly, which makes them its cheapest way to call or to spawn.

// The concrete executor, which more than halves the cost of a switch.
#define BOOST_COBALT_USE_IO_CONTEXT
// Room in a frame for one operation's handler. The default of 4 KiB costs each task a page.
#define BOOST_COBALT_OP_SBO_SIZE
#define BOOST_COBALT_SBO_BUFFER_SIZE 384

#include <memory_resource>
#include <optional>
#include <vector>

#include <boost/asio/cancel_after.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/cobalt/channel.hpp>
#include <boost/cobalt/generator.hpp>
#include <boost/cobalt/op.hpp>
#include <boost/cobalt/promise.hpp>
#include <boost/cobalt/spawn.hpp>
#include <boost/cobalt/task.hpp>

#include "harness.hpp"

// The packaged library is built for the type-erased executor. These replace the only functions
// of it that this program uses and that depend on the type.
namespace boost::cobalt::this_thread {

static thread_local std::optional<executor> current;

executor& get_executor(const source_location&) {
  return *current;
}
bool has_executor() {
  return current.has_value();
}
void set_executor(executor exec) noexcept {
  current = std::move(exec);
}

}  // namespace boost::cobalt::this_thread

namespace bench {
namespace {

namespace asio = boost::asio;
namespace cobalt = boost::cobalt;
using Child = cobalt::promise<void>;
using Channel = cobalt::channel<Number>;
using Timer = asio::steady_timer::rebind_executor<cobalt::executor>::other;
using Body = cobalt::task<Sample>;

Child join(std::vector<Child>& children) {
  for (Child& child : children) co_await child;
  children.clear();
}

auto next_turn(auto token) {
  return asio::post(cobalt::this_thread::get_executor(), token);
}

[[gnu::noinline]] cobalt::promise<Number> identity(Number i) {
  co_return i;
}

Body call(Number count) {
  const Meter meter;
  Number sum = 0;
  for (Number i = 0; i < count; ++i) sum += co_await identity(i);
  co_return meter.read(sum);
}

[[gnu::noinline]] cobalt::generator<Number> numbers(Number count) {
  // This makes it lazy. An eager one goes through the executor for each item, which is slower.
  co_await cobalt::this_coro::initial;
  for (Number i = 0; i < count; ++i) co_yield i;
  co_return 0;
}

Body generator(Number count) {
  const Meter meter;
  Number sum = 0;
  auto items = numbers(count);
  while (items) sum += co_await items;
  co_return meter.read(sum);
}

Child add(Number& sum, Number i) {
  sum += i;
  co_return;
}

Body spawn(Number count) {
  const Meter meter;
  Number sum = 0;
  std::vector<Child> children;
  for (Number first = 0; first < count; first += spawn_batch) {
    for (Number i = 0; i < spawn_batch; ++i) children.push_back(add(sum, first + i));
    co_await join(children);
  }
  co_return meter.read(sum);
}

Child take_turns(Number first, Number count, Number& sum) {
  for (Number i = first; i < count; i += 2) {
    co_await next_turn(cobalt::use_op);
    sum += i;
  }
}

Body yield(Number count) {
  const Meter meter;
  Number sum = 0;
  Child other = take_turns(0, count, sum);
  co_await take_turns(1, count, sum);
  co_await other;
  co_return meter.read(sum);
}

Child produce(Channel& out, Number first, Number count) {
  for (Number i = first; i < first + count; ++i) co_await out.write(i);
}

Child relay(Channel& in, Channel& out, Number count, auto step) {
  for (Number i = 0; i < count; ++i) {
    const Number x = co_await in.read();
    co_await out.write(step(x));
  }
}

Child consume(Channel& in, Number count, Number& sum) {
  for (Number i = 0; i < count; ++i) {
    const Number x = co_await in.read();
    sum += x;
  }
}

Body ping_pong(Number count) {
  Channel ping(1);
  Channel pong(1);
  const Meter meter;
  Number sum = 0;
  Child other = relay(ping, pong, count, std::identity());
  for (Number i = 0; i < count; ++i) {
    co_await ping.write(i);
    sum += co_await pong.read();
  }
  co_await other;
  co_return meter.read(sum);
}

template <Number pairs>
Body channel(Number count) {
  Channel queue(queue_capacity);
  const Meter meter;
  Number sum = 0;
  const Number share = count / pairs;
  std::vector<Child> children;
  for (Number i = 0; i < pairs; ++i) {
    children.push_back(produce(queue, i * share, share));
    children.push_back(consume(queue, share, sum));
  }
  co_await join(children);
  co_return meter.read(sum);
}

Child sleeper(Number i, Number& sum) {
  Timer timer(cobalt::this_thread::get_executor(), nap(i));
  co_await timer.async_wait(cobalt::use_op);
  sum += i;
}

Body timers(Number count) {
  const Meter meter;
  Number sum = 0;
  std::vector<Child> children;
  children.reserve(count);
  for (Number i = 0; i < count; ++i) children.push_back(sleeper(i, sum));
  co_await join(children);
  co_return meter.read(sum);
}

Body timeout(Number count) {
  const Meter meter;
  Number sum = 0;
  Timer timer(cobalt::this_thread::get_executor());
  for (Number i = 0; i < count; ++i) {
    co_await next_turn(asio::cancel_after(timer, long_timeout, cobalt::use_op));
    sum += i;
  }
  co_return meter.read(sum);
}

Child park(Channel& gate, Number& sum, Number i) {
  sum += i;
  co_await gate.read();
}

Body parked(Number count) {
  Channel gate;
  Number sum = 0;
  std::vector<Child> children;
  children.reserve(count);
  const Meter meter;
  for (Number i = 0; i < count; ++i) children.push_back(park(gate, sum, i));
  const Sample sample = meter.read(sum);
  co_await produce(gate, 0, count);
  co_await join(children);
  co_return sample;
}

auto on_one_loop(Body (*body)(Number)) {
  // This is cobalt::run, but for the hint that takes the locks out of the loop.
  return [body](const Job& job) {
    std::pmr::unsynchronized_pool_resource pool;
    asio::io_context loop(BOOST_ASIO_CONCURRENCY_HINT_UNSAFE);
    cobalt::this_thread::set_default_resource(&pool);
    cobalt::this_thread::set_executor(loop.get_executor());
    auto sample = cobalt::spawn(loop, body(job.count), asio::use_future);
    loop.run();
    return sample.get();
  };
}

const Workload workloads[] = {
    {"call", on_one_loop(call)},          {"spawn", on_one_loop(spawn)},
    {"yield", on_one_loop(yield)},        {"ping-pong", on_one_loop(ping_pong)},
    {"channel", on_one_loop(channel<1>)}, {"channel-4x4", on_one_loop(channel<4>)},
    {"timers", on_one_loop(timers)},      {"timeout", on_one_loop(timeout)},
    {"parked", on_one_loop(parked)},      {"generator", on_one_loop(generator)},
};

}  // namespace
}  // namespace bench
