#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>

#include "support/loops.hpp"

using namespace support;

namespace {

int wait_for_stop(const std::stop_token& stop, leat::Event& started, int result) {
  std::mutex mutex;
  std::unique_lock guard(mutex);
  started.set();
  std::condition_variable_any().wait(guard, stop, [] { return false; });
  if (result < 0) throw std::system_error(leat::Errc::cancelled);
  return result;
}

}  // namespace

LOOPS_TEST(1, "cancelling asks a blocking function to stop, and delivers what it returns") {
  leat::Event started;
  const auto race =
      co_await leat::when_any(leat::blocking(wait_for_stop, std::ref(started), 7), started.wait());
  CHECK(std::get<0>(race) == 7);
}

LOOPS_TEST(2, "a blocking function that gives up on a request to stop has not failed") {
  leat::Event started;
  const auto call = [&] { return leat::blocking(wait_for_stop, std::ref(started), -1); };
  const auto race = co_await leat::when_any(leat::on_loop(1, call), started.wait());
  CHECK_FALSE(std::get<0>(race));
}

SIMULATED_TEST("on virtual time, a timeout requests a stop of a function that waits") {
  leat::Channel<int> silent(0);
  const Stopwatch watch;
  const auto wait = [&](std::stop_token stop) {
    CHECK_FALSE(stop.stop_requested());
    CHECK(error_of([&] { return silent.blocking_receive(); }) == leat::Errc::cancelled);
    return stop.stop_requested();
  };
  const auto outcome = co_await leat::timeout(1s, leat::blocking(wait));
  CHECK(outcome.value());
  CHECK(watch.elapsed() == 1s);
}

SIMULATED_TEST("a function that can be called without a token gets none") {
  const std::size_t count =
      co_await leat::blocking([](auto... args) { return sizeof...(args); }, 1);
  CHECK(count == 1);
  const bool own = co_await leat::blocking(
      [](std::stop_token stop) { return stop.stop_possible(); }, std::stop_token());
  CHECK_FALSE(own);
}
