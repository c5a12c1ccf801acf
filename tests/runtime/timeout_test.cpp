#include <random>
#include <thread>

#include "support/loops.hpp"
#include "support/tasks.hpp"

using namespace support;

SIMULATED_TEST("a timeout gives the value, the failure, or says that time ran out") {
  const Stopwatch watch;
  const auto quick = co_await leat::timeout(2s, value_after(1s, 7));
  CHECK(quick.value() == 7);
  const auto slow = co_await leat::timeout(leat::now() + 2s, value_after(1h, 7));
  CHECK(slow.timed_out());
  CHECK(error_of([&] { return slow.value(); }) == leat::Errc::timed_out);
  const auto failed = co_await leat::attempt(leat::timeout(2s, throw_after(1s, "no")));
  CHECK(failed.message() == "no");
  CHECK(watch.elapsed() == 4s);
}

TEST_CASE("100,000 numbers that race their timeouts arrive once each, in order") {
  leat::simulate({.seed = 1}, []() -> leat::Task<> {
    constexpr int count = 100'000;
    leat::Channel<int> channel(0);
    const auto send = [&]() -> leat::Task<> {
      std::minstd_rand random;
      for (int number = 0; number < count; ++number) {
        co_await leat::sleep(9us + 1us * (random() % 3));
        co_await channel.send(number);
      }
    };
    int timeouts = 0;
    co_await leat::when_all(send, [&]() -> leat::Task<> {
      for (int expected = 0; expected < count;) {
        const auto item = co_await leat::timeout(10us, channel.receive());
        if (item.timed_out()) {
          ++timeouts;
        } else {
          REQUIRE(item.value() == expected++);
        }
      }
    });
    CHECK(timeouts > count / 4);
  });
}

SIMULATED_TEST("a result passes up through timeouts that have fired") {
  const auto nested =
      co_await leat::timeout(1s, leat::timeout(2s, leat::shield(value_after(3s, 7))));
  CHECK(nested.value().value() == 7);
}

TEST_CASE("a task that is ready beats a timeout of zero, however much work came before") {
  leat::simulate([]() -> leat::Task<> {
    leat::Channel<int> channel(1);
    const auto receive = [&]() -> leat::Task<int> {
      co_return (co_await channel.receive()).value();
    };
    for (int work = 0; work < 20'000; ++work) {
      for (int step = 0; step < work % 7; ++step) co_await leat::detail::Checkpoint();
      co_await channel.send(work);
      const auto item = co_await leat::timeout(0s, receive());
      REQUIRE_FALSE(item.timed_out());
    }
  });
}

SIMULATED_TEST("a deadline can be moved either way, for every timeout that waits on it") {
  const Stopwatch watch;
  leat::Deadline deadline(2s);
  const auto move_to = [&](leat::Duration from_then) -> leat::Task<> {
    co_await leat::sleep(1s);
    deadline.reset(from_then);
  };
  co_await leat::when_all(leat::timeout(deadline, forever()), leat::timeout(deadline, forever()),
                          move_to(9s));
  CHECK(watch.elapsed() == 10s);
  CHECK(deadline.expired());
  deadline.reset(1h);
  co_await leat::when_all(leat::timeout(deadline, forever()), move_to(1s));
  CHECK(watch.elapsed() == 12s);
}

SIMULATED_TEST("a sleep until a deadline follows it, and can be cancelled") {
  const Stopwatch watch;
  leat::Deadline deadline(2s);
  const auto push_back = [&]() -> leat::Task<> {
    co_await leat::sleep(1s);
    deadline.reset(4s);
  };
  co_await leat::when_all(leat::sleep_until(deadline), push_back);
  CHECK(watch.elapsed() == 5s);
  co_await leat::sleep_until(deadline);
  deadline.reset(1h);
  const auto slept = co_await leat::timeout(1s, leat::sleep_until(deadline));
  CHECK(slept.timed_out());
  CHECK(watch.elapsed() == 6s);
}

SIMULATED_TEST("durations saturate") {
  const auto longest = co_await leat::timeout(std::chrono::hours::max(), value_after(1h, 7));
  CHECK(longest.value() == 7);
  const auto endless =
      co_await leat::timeout(1000h, leat::sleep(std::chrono::duration<double>(1e300)));
  CHECK(endless.timed_out());
  const Stopwatch watch;
  co_await leat::sleep(std::chrono::hours::min());
  co_await leat::sleep_until(leat::TimePoint::min());
  co_await leat::sleep(std::chrono::duration<double, std::nano>(0.1));
  CHECK(watch.elapsed() == 1ns);
}

SIMULATED_TEST("asking for the value after a timeout names the limit and both places") {
  const auto message_of = [](const leat::Timed<>& timed) {
    try {
      timed.value();
    } catch (const std::system_error& error) {
      return std::string(error.what());
    }
    return std::string();
  };
  const auto place = [](int line) { return fmt::format("timeout_test.cpp:{}", line); };
  const int line = __LINE__;
  const std::string message = message_of(co_await leat::timeout(20ms, forever()));
  CHECK(message.find("the limit of 20 ms set at") != std::string::npos);
  CHECK(message.find(place(line + 1)) != std::string::npos);
  CHECK(message.find(place(line - 7)) != std::string::npos);
  const std::string until = message_of(co_await leat::timeout(leat::now() + 1s, forever()));
  CHECK(until.find("the deadline set at") != std::string::npos);
}

LOOPS_TEST(1, "a long timeout fires, and not early, however long ago the loop read the clock") {
  const auto endless = co_await leat::timeout(leat::Duration::max(), leat::sleep(1ms));
  CHECK_FALSE(endless.timed_out());
  const auto ready = co_await leat::timeout(1s, value_after(0s, 7));
  CHECK(ready.value() == 7);

  std::this_thread::sleep_for(50ms);
  const Stopwatch watch;
  const auto slow = co_await leat::timeout(1s, leat::sleep(1h));
  CHECK(slow.timed_out());
  CHECK(watch.elapsed() >= 1s);
}
