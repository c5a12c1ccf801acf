// RunsOn::threads and RunsOn::all_loops, on real loops.

#include <array>
#include <atomic>
#include <cstdint>
#include <latch>
#include <span>
#include <stdexcept>
#include <thread>
#include <vector>

#include "helpers.hpp"
#include "support/backend.hpp"
#include "support/loops.hpp"

IO_TEST("handlers that block get more threads, and leave the loop free") {
  std::latch all_started(6);
  leat::Stage<int> stage({.runs_on = leat::RunsOn::threads},
                         [&](int /*item*/) { all_started.arrive_and_wait(); });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 6));
  CHECK(stage.stats().done == 6);
}

IO_TEST("threads that have been quick still all wake for items that block") {
  std::latch all_started(6);
  leat::Stage<int> stage({.min_workers = 6, .max_workers = 6, .runs_on = leat::RunsOn::threads},
                         [&](int item) {
                           if (item < 0) all_started.arrive_and_wait();
                         });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await feed(stage, 2000);
    while (stage.stats().done < 2000) co_await leat::sleep(1ms);
    for (int item = 0; item < 6; ++item) co_await stage.inject(-1);
  });
  CHECK(stage.stats().done == 2006);
}

IO_TEST("a thread that goes straight from item to item keeps their order, failures and calls") {
  leat::Stage<int, int> stage({.max_workers = 1, .runs_on = leat::RunsOn::threads}, [](int item) {
    if (item % 100 == 99) throw std::runtime_error("refused");
    return item;
  });
  std::vector<int> outputs;
  leat::Stage<int> sink({.capacity = 16}, [&](int item) { outputs.push_back(item); });
  stage.set_next(sink);
  stage.on_error([](const std::exception_ptr& /*error*/) {});
  leat::Supervisor supervisor(stage, sink);
  std::vector<int> expected;
  co_await supervisor.run([&]() -> leat::Task<> {
    for (int item = 0; item < 5000; ++item) {
      if (item % 1000 == 500) {
        const int answer = co_await stage.call(item);
        CHECK(answer == item);
        continue;
      }
      co_await stage.inject(item);
      if (item % 100 != 99) expected.push_back(item);
    }
  });
  CHECK(outputs == expected);
  CHECK(stage.stats().done == 4950);
  CHECK(stage.stats().failed == 50);
}

IO_TEST("a per_worker handler is made, run and destroyed on its worker's thread") {
  struct Connection {
    explicit Connection(std::atomic<int>& counter) : open(counter) { ++open; }
    Connection(const Connection&) = delete;
    ~Connection() {
      CHECK(home == std::this_thread::get_id());
      --open;
    }
    void operator()(std::thread::id loop) const {
      CHECK(home == std::this_thread::get_id());
      CHECK(home != loop);
    }
    std::atomic<int>& open;
    std::thread::id home = std::this_thread::get_id();
  };
  std::atomic<int> open = 0;
  leat::Stage<std::thread::id> stage({.min_workers = 3, .runs_on = leat::RunsOn::threads},
                                     leat::per_worker([&] { return Connection(open); }));
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    for (int item = 0; item < 100; ++item) co_await stage.inject(std::this_thread::get_id());
  });
  CHECK(open == 0);
}

IO_TEST("plain threads inject through a small queue, each in its own order") {
  std::array<Ints, 3> seen;
  leat::Stage<std::pair<std::size_t, int>> stage(
      fixed(1, 2),
      [&](std::pair<std::size_t, int> item) { seen[item.first].push_back(item.second); });
  leat::Supervisor supervisor(stage);
  const auto produce = [&](std::size_t producer) {
    return leat::blocking([&stage, producer] {
      for (int item = 0; item < 1000; ++item) stage.blocking_inject({producer, item});
    });
  };
  (void)co_await supervisor.run(leat::when_all(produce(0), produce(1), produce(2)));
  for (const Ints& items : seen) CHECK(items == first(1000));
}

IO_TEST("blocking_inject is an error on a loop, and fails when the stage stops") {
  leat::Stage<int> stage(fixed(1, 1), [](int /*item*/) { return forever(); });
  stage.on_drop(ignore);
  leat::Supervisor supervisor(stage);
  CHECK(says(misuse_in([&] { stage.blocking_inject(1); }), "blocking_inject"));
  std::error_code ended;
  std::thread producer([&] {
    ended = error_of([&] {
      while (true) stage.blocking_inject(1);
    });
  });
  (void)co_await leat::timeout(20ms, supervisor.run(forever()));
  producer.join();
  CHECK(ended == leat::Errc::closed);
  CHECK(is_balanced(stage.stats()));
}

IO_TEST("a Buffer from receive may go to a stage on threads") {
  Connection connection = co_await connect_over_loopback();
  const std::string sent = patterned(1 << 20);
  std::string received;
  leat::Stage<leat::Buffer> stage({.max_workers = 1, .runs_on = leat::RunsOn::threads},
                                  [&](leat::Buffer buffer) { received += buffer.view(); });
  leat::Supervisor supervisor(stage);
  const auto write = [&]() -> leat::Task<> {
    co_await connection.client.write(sent);
    connection.client.shutdown_write();
  };
  const auto read = [&]() -> leat::Task<> {
    while (true) {
      leat::Buffer buffer = co_await connection.server.receive();
      if (buffer.empty()) co_return;
      co_await stage.inject(std::move(buffer));
    }
  };
  (void)co_await supervisor.run(leat::when_all(write(), read()));
  CHECK((received == sent));
}

IO_TEST("stopping ends a handler that waits in blocking_send, together with its receiver") {
  leat::Channel<int> channel(0);
  leat::Stage<int> stage({.max_workers = 1, .runs_on = leat::RunsOn::threads}, [&](int item) {
    while (true) channel.blocking_send(item);
  });
  leat::Supervisor supervisor(stage);
  (void)co_await leat::when_any(supervisor.run(stage.inject(1)), channel.receive());
  CHECK(stage.stats().dropped == 1);
  CHECK(is_balanced(stage.stats()));
}

IO_TEST("handlers on threads that inject into their own stage drain") {
  leat::Stage<int> stage({.capacity = 2, .max_workers = 3, .runs_on = leat::RunsOn::threads},
                         [&](int depth) {
                           for (int child = 0; depth < 3 && child < 6; ++child) {
                             stage.blocking_inject(depth + 1);
                           }
                         });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(stage.inject(0));
  CHECK(stage.stats().done == 1 + 6 + 36 + 216);
}

LOOPS_TEST(3, "all_loops has a worker on each loop, and idle loops take work") {
  std::array<std::atomic<int>, 3> handled{};
  std::latch all_started(3);
  leat::Stage<int> stage({.runs_on = leat::RunsOn::all_loops}, [&](int /*item*/) {
    // Holds this loop until the others have taken an item too.
    if (handled[leat::loop_index()]++ == 0) all_started.arrive_and_wait();
  });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await feed(stage, 500);
    CHECK(stage.stats().workers == 3);
  });
  CHECK(handled[0] + handled[1] + handled[2] == 500);
}

LOOPS_TEST(2, "heavy items that come one at a time go to another loop") {
  leat::Stage<int, std::size_t> stage({.runs_on = leat::RunsOn::all_loops}, [](int /*item*/) {
    std::this_thread::sleep_for(1ms);
    return leat::loop_index();
  });
  leat::Supervisor supervisor(stage);
  const bool left_this_loop = co_await supervisor.run([&]() -> leat::Task<bool> {
    // At first the cost is unknown, and the other loop's worker may still be starting.
    for (int item = 0, in_a_row = 0; item < 1000; ++item) {
      const std::size_t loop = co_await stage.call(item);
      in_a_row = loop == 1 ? in_a_row + 1 : 0;
      if (in_a_row == 5) co_return true;
    }
    co_return false;
  });
  CHECK(left_this_loop);
}

LOOPS_TEST(3, "order holds from all loops, through threads, to the supervisor's loop") {
  Ints seen;
  leat::Stage<int, int> spread(
      {.capacity = 64, .runs_on = leat::RunsOn::all_loops, .ordered = true}, identity);
  leat::Stage<int, int> blocking(
      {.capacity = 64, .runs_on = leat::RunsOn::threads, .ordered = true}, identity);
  leat::Stage<int> sink({}, [&](int item) {
    if (leat::loop_index() == 0) seen.push_back(item);
  });
  spread.set_next(blocking);
  blocking.set_next(sink);
  leat::Supervisor supervisor(spread, blocking, sink);
  co_await supervisor.run(feed(spread, 5000));
  CHECK(seen == first(5000));
}

LOOPS_TEST(2, "a call from another loop cancels and joins its handler") {
  leat::Event started;
  std::atomic<bool> cleaned_up = false;
  leat::Stage<int> stage({}, [&](int /*item*/) {
    started.set();
    return leat::finally(forever(), [&]() -> leat::Task<> {
      co_await leat::sleep(1ms);
      cleaned_up = true;
    });
  });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(leat::on_loop(1, [&]() -> leat::Task<> {
    (void)co_await leat::when_any(stage.call(1), started.wait());
    CHECK(cleaned_up);
  }));
  CHECK(stage.stats().dropped == 1);
}

LOOPS_TEST(2, "the drain flushes a batch as soon as a thread has finished feeding it") {
  for (int round = 0; round < 200; ++round) {
    leat::Stage<int, int> source({.runs_on = leat::RunsOn::threads}, identity);
    leat::Stage<int> sink({}, leat::batched({.linger = 1h}, [](std::span<int> /*items*/) {}));
    source.set_next(sink);
    leat::Supervisor supervisor({.scan_interval = 1h}, sink, source);
    co_await supervisor.run(feed(source, 5));
    REQUIRE(sink.stats().done == 5);
  }
}

LOOPS_TEST(2, "reports may be taken from a plain thread while items flow") {
  leat::Stage<int> stage({.runs_on = leat::RunsOn::all_loops}, ignore);
  leat::Supervisor supervisor(stage);
  const auto watch = [&] {
    for (leat::StageStats stats; stats.done < 20'000;) {
      stats = supervisor.report().stages.at(0);
      REQUIRE(stats.accepted >= stats.done + stats.queued);
      std::this_thread::yield();
    }
  };
  (void)co_await supervisor.run(leat::when_all(feed(stage, 20'000), leat::blocking(watch)));
}

IO_TEST("handlers that yield keep items in order beside a task that is always ready") {
  const auto yields = [](int item) -> leat::Task<int> {
    co_await leat::yield();
    co_return item;
  };
  leat::Stage<int, int> front({.capacity = 128}, yields);
  leat::Stage<int, int> middle({.capacity = 128}, yields);
  Ints outputs;
  leat::Stage<int> sink({.capacity = 128}, collect(outputs));
  front.set_next(middle);
  middle.set_next(sink);
  leat::Supervisor supervisor(front, middle, sink);
  const auto spin = []() -> leat::Task<> {
    while (true) co_await leat::yield();
  };
  co_await leat::when_any(supervisor.run(feed(front, 3000)), spin());
  CHECK(outputs == first(3000));
}

IO_TEST("an injector that is stopped as a yielding handler admits it has lost no item") {
  for (int last = 200; last < 240; ++last) {
    leat::Event enough;
    leat::Stage<int> stage({.capacity = 128}, [&](int item) -> leat::Task<> {
      co_await leat::yield();
      if (item == last) enough.set();
    });
    leat::Supervisor supervisor(stage);
    std::uint64_t injected = 0;
    const auto inject_for_ever = [&]() -> leat::Task<> {
      for (;; ++injected) co_await stage.inject(static_cast<int>(injected));
    };
    co_await supervisor.run(
        [&]() -> leat::Task<> { co_await leat::when_any(inject_for_ever(), enough.wait()); });
    CHECK(stage.stats().done == injected);
  }
}

LOOPS_TEST(2, "a cycle through the supervisors of two loops drains") {
  leat::Stage<int, int> front(fixed(1, 2), identity);
  leat::Event all_done;
  int finished = 0;
  leat::Stage<int> back(fixed(1, 2), [&](int laps) -> leat::Task<> {
    if (laps > 0) co_await front.inject(laps - 1);
    if (laps == 0 && ++finished == 500) all_done.set();
  });
  front.set_next(back);
  leat::Supervisor here({.scan_interval = 5ms}, front);
  leat::Supervisor there({.scan_interval = 5ms}, back);
  const auto body = [&]() -> leat::Task<> {
    for (int item = 0; item < 500; ++item) co_await front.inject(3);
    co_await all_done.wait();
  };
  const auto run_there = [&]() -> leat::Task<> { co_await there.run(all_done.wait()); };
  (void)co_await leat::when_all(here.run(body), leat::on_loop(1, run_there));
  CHECK(back.stats().done == 2000);
}
