#include <algorithm>
#include <atomic>
#include <cmath>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include <leat/io.hpp>

#include "support/loops.hpp"

using namespace support;

namespace {

leat::Task<> spin_on_channel() {
  leat::Channel<int> channel(0);
  channel.close();
  while (true) co_await channel.receive();
}

leat::Task<> ping_pong() {
  leat::Channel<int> channel(0);
  const auto send = [&]() -> leat::Task<> {
    while (true) co_await channel.send(1);
  };
  co_await leat::when_all(send, [&]() -> leat::Task<> {
    while (true) co_await channel.receive();
  });
}

leat::Task<> spin_on_sleep() {
  while (true) co_await leat::sleep(0s);
}

leat::Task<std::string> use_timer_and_socket() {
  co_await leat::sleep(1ms);
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  auto ends =
      co_await leat::when_all(listener.accept(), leat::TcpStream::connect(listener.address()));
  const std::string sent = "x";
  std::string received = "?";
  co_await leat::when_all(std::get<0>(ends).read(received), std::get<1>(ends).write(sent));
  co_return received;
}

/// Does no I/O, and counts the turns of its loop.
class CountingDriver final : public leat::detail::Driver {
 public:
  explicit CountingDriver(std::atomic<int>& polls) : polls_(polls) {}

  void poll(std::optional<leat::Duration> patience) noexcept override {
    ++polls_;
    std::unique_lock guard(mutex_);
    changed_.wait_for(guard, patience.value_or(1h), [&] { return std::exchange(woken_, false); });
  }

  void wake() noexcept override {
    const std::lock_guard guard(mutex_);
    woken_ = true;
    changed_.notify_one();
  }

 private:
  std::atomic<int>& polls_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
};

}  // namespace

LOOPS_TEST(1, "a task that is always ready starves no timer, socket or cancellation") {
  for (const auto spin : {spin_on_channel, ping_pong, spin_on_sleep}) {
    const auto race = co_await leat::when_any(spin(), use_timer_and_socket());
    CHECK(std::get<1>(race) == "x");
  }
}

LOOPS_TEST(2, "loops that are always busy still start unstarted tasks") {
  const auto spawn_one = [](leat::Scope& scope) { scope.spawn_anywhere([] {}); };
  const auto race =
      co_await leat::when_any(leat::on_each_loop(spin_on_sleep), leat::with_scope(spawn_one));
  CHECK(std::get<1>(race).has_value());
}

LOOPS_TEST(1, "none of 10,000 sleeps between 1 ns and 1 ms is early") {
  int step = 0;
  int early = 0;
  co_await leat::when_all(Ints(100), [&](int) -> leat::Task<> {
    for (int round = 0; round < 100; ++round) {
      const std::chrono::duration<double, std::nano> length(std::pow(1e6, step++ / 9999.0));
      const auto start = std::chrono::steady_clock::now();
      co_await leat::sleep(length);
      if (std::chrono::steady_clock::now() - start < length) ++early;
    }
  });
  CHECK(step == 10'000);
  CHECK(early == 0);
}

LOOPS_TEST(1, "equal sleeps end in the order in which they began, also among timeouts") {
  Ints order;
  const auto sleeper = [&](int index) -> leat::Task<> {
    if (index % 20 == 12) {
      const auto outcome = co_await leat::timeout(999ms, leat::sleep(5ms));
      CHECK_FALSE(outcome.timed_out());
    } else {
      co_await leat::sleep(5ms);
      order.push_back(index);
    }
  };
  // So that the loop's slices have grown long enough to hold a crowd.
  for (int turn = 0; turn < 2000; ++turn) co_await leat::yield();
  co_await leat::with_scope([&](leat::Scope& scope) {
    for (int index = 0; index < 100; ++index) scope.spawn(sleeper, index);
    scope.spawn([] { std::this_thread::sleep_for(3ms); });
  });
  CHECK(order.size() == 95);
  CHECK(std::ranges::is_sorted(order));
}

TEST_CASE("an idle runtime makes no turns") {
  std::atomic<int> polls{0};
  const auto watch_from_outside = [&] {
    // The loops take a moment to fall asleep. One that kept turning would never pass this.
    for (int look = 0; look < 50; ++look) {
      const int before = polls;
      std::this_thread::sleep_for(150ms);
      if (polls == before) return true;
    }
    return false;
  };
  leat::detail::MainTask main(leat::detail::bind([&]() -> leat::Task<bool> {
    co_await leat::on_each_loop([] { return leat::sleep(1ms); });
    co_return co_await leat::blocking(watch_from_outside);
  }));
  leat::detail::run_cluster(
      {.loops = 3, .make_driver = [&] { return std::make_unique<CountingDriver>(polls); }}, main);
  CHECK(main.result());
}
