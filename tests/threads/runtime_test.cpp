#include <atomic>
#include <future>
#include <memory>
#include <thread>

#include <leat/io/runtime.hpp>

#include "support/loops.hpp"

using namespace support;

namespace {

/// Gives `number` after a wait of some kind. One kind in five never ends.
leat::Task<int> wait_somehow(int number, leat::Channel<int>& silent,
                             std::shared_ptr<int> /*kept*/) {
  const int kind = number % 5;
  if (kind == 0) co_await leat::blocking([&] { silent.blocking_receive(); });
  if (kind == 1) co_await leat::sleep(100us);
  if (kind == 2) co_await leat::blocking([] { std::this_thread::yield(); });
  if (kind == 3) co_await leat::on_each_loop([] { return leat::yield(); });
  co_return number;
}

}  // namespace

TEST_CASE("a runtime may stop at any moment after its start, and answers every submission") {
  constexpr int each = 10;
  leat::Channel<int> silent(0);
  const auto kept = std::make_shared<int>();
  for (int round = 0; round < 60; ++round) {
    std::vector<std::future<int>> futures(2 * each);
    {
      leat::Runtime runtime({.threads = 1 + static_cast<std::size_t>(round % 3)});
      const auto submit_from = [&](int first) {
        for (int number = first; number < first + each; ++number) {
          futures[static_cast<std::size_t>(number)] =
              runtime.submit(wait_somehow, number, std::ref(silent), kept);
        }
      };
      std::jthread other(submit_from, each);
      submit_from(0);
      other.join();
      std::this_thread::sleep_for(50us * (round % 10));
    }
    REQUIRE(kept.use_count() == 1);
    int number = 0;
    for (std::future<int>& future : futures) {
      REQUIRE(future.wait_for(0s) == std::future_status::ready);
      const std::error_code error = error_of([&] { REQUIRE(future.get() == number); });
      if (error || number % 5 == 0) REQUIRE(error == leat::Errc::cancelled);
      ++number;
    }
  }
}

TEST_CASE("a pool whose threads keep ending runs each call once, or not at all if it timed out") {
  const leat::RunOptions options{.threads = 2, .blocking_threads = 3, .blocking_idle_time = 20us};
  const auto call_often = [](int patience) -> leat::Task<> {
    for (int round = 0; round < 100; ++round) {
      int runs = 0;
      const auto call = co_await leat::timeout(30us * patience, leat::blocking([&] { ++runs; }));
      REQUIRE(runs == (call.timed_out() ? 0 : 1));
      if (round % 4 == 0) co_await leat::sleep(100us);
    }
  };
  leat::run(options, [&] {
    return leat::on_each_loop([&] { return leat::when_all(Ints{0, 1, 5, 1'000'000}, call_often); });
  });
}
