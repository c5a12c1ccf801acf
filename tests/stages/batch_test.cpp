#include <exception>
#include <span>
#include <vector>

#include "helpers.hpp"

namespace {

auto note_size(Ints& sizes) {
  return [&sizes](std::span<int> items) { sizes.push_back(static_cast<int>(items.size())); };
}

}  // namespace

SIMULATED_TEST("499 items that wait in a batch of 500 are handled when the body returns") {
  Ints sizes;
  leat::Stage<int> stage({}, leat::batched({.size = 500, .linger = 1h}, note_size(sizes)));
  leat::Supervisor supervisor(stage);
  const Stopwatch watch;
  co_await supervisor.run(feed(stage, 499));
  CHECK(sizes == Ints{499});
  CHECK(watch.elapsed() == 0s);
}

SIMULATED_TEST("a full batch goes at once, and a partial one when it has lingered") {
  Ints sizes;
  leat::Stage<int> stage({}, leat::batched({.size = 10, .linger = 50ms}, note_size(sizes)));
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await feed(stage, 23);
    co_await leat::sleep(49ms);
    CHECK(sizes == Ints{10, 10});
    co_await stage.inject(0);
    co_await leat::sleep(2ms);
    CHECK(sizes == Ints{10, 10, 4});
  });
}

SIMULATED_TEST("a batch lingers from its first item, even while full ones are ahead of it") {
  const Stopwatch watch;
  std::vector<leat::Duration> starts;
  const auto handler = [&](std::span<int> /*items*/) {
    starts.push_back(watch.elapsed());
    return leat::sleep(20ms);
  };
  leat::Stage<int> stage(fixed(1), leat::batched({.size = 10, .linger = 50ms}, handler));
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await feed(stage, 15);
    co_await leat::sleep(5ms);
    co_await feed(stage, 10);
    co_await leat::sleep(1s);
  });
  CHECK(starts == std::vector<leat::Duration>{0ms, 20ms, 55ms});
}

SIMULATED_TEST("a batch that is larger than the capacity still fills") {
  Ints sizes;
  leat::Stage<int> stage({.capacity = 4},
                         leat::batched({.size = 9, .linger = 1h}, note_size(sizes)));
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 20));
  CHECK(sizes == Ints{9, 9, 2});
}

SIMULATED_TEST("in the drain, a batch goes on filling while an earlier stage works") {
  Ints sizes;
  leat::Stage<int, int> source(fixed(1), [](int item) { return value_after(1ms, item); });
  leat::Stage<int> sink({}, leat::batched({.size = 10, .linger = 1h}, note_size(sizes)));
  source.set_next(sink);
  leat::Supervisor supervisor(sink, source);
  const Stopwatch watch;
  co_await supervisor.run(feed(source, 25));
  CHECK(sizes == Ints{10, 10, 5});
  CHECK(watch.elapsed() == 25ms);
}

SIMULATED_TEST("the drain flushes a batch that an earlier stage is waiting for") {
  leat::Event stored;
  leat::Stage<int, int> source(fixed(1), [&](int item) -> leat::Task<int> {
    if (item == 1) co_await stored.wait();
    co_return item;
  });
  leat::Stage<int> sink({}, leat::batched({.size = 10, .linger = leat::Duration::max()},
                                          [&](std::span<int> /*items*/) { stored.set(); }));
  source.set_next(sink);
  leat::Supervisor supervisor(source, sink);
  co_await supervisor.run(feed(source, 2));
  CHECK(sink.stats().done == 2);
}

SIMULATED_TEST("a batch's outputs go to its callers and to the next stage") {
  Ints passed_on;
  const auto echo = [](std::span<int> items) -> leat::Task<Ints> {
    co_await leat::sleep(1ms);
    co_return Ints(items.begin(), items.end());
  };
  leat::Stage<int, int> stage({}, leat::batched({.size = 4, .linger = 1h}, echo));
  leat::Stage<int> sink({}, collect(passed_on));
  stage.set_next(sink);
  leat::Supervisor supervisor(stage, sink);
  const auto results = co_await supervisor.run(
      leat::when_all(stage.call(1), stage.inject(2), stage.call(3), stage.inject(4)));
  CHECK(std::get<0>(results) == 1);
  CHECK(std::get<2>(results) == 3);
  CHECK(passed_on == Ints{2, 4});
  CHECK(stage.stats().done == 4);
}

SIMULATED_TEST("every item of a batch that throws has failed") {
  Ints failed;
  leat::Stage<int> stage({}, leat::batched({.size = 3, .linger = 1h}, [](std::span<int> items) {
                           if (items.front() == 3) throw std::runtime_error("rolled back");
                         }));
  stage.on_error([&](std::exception_ptr /*error*/, int& item) { failed.push_back(item); });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 8));
  CHECK(failed == Ints{3, 4, 5});
  CHECK(stage.stats().failed == 3);
  CHECK(stage.stats().done == 5);
}

SIMULATED_TEST("batched and per_worker combine, either one inside the other") {
  Ints outer;
  Ints inner;
  const leat::BatchOptions options{.size = 5, .linger = 1h};
  leat::Stage<int> one({},
                       leat::batched(options, leat::per_worker([&] { return note_size(outer); })));
  leat::Stage<int> two({.min_workers = 0},
                       leat::per_worker([&] { return leat::batched(options, note_size(inner)); }));
  leat::Supervisor supervisor(one, two);
  (void)co_await supervisor.run(leat::when_all(feed(one, 12), feed(two, 12)));
  CHECK(outer == Ints{5, 5, 2});
  CHECK(inner == Ints{5, 5, 2});
}
