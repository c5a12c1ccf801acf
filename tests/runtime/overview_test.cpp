#include <memory>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include <leat/runtime.hpp>

using namespace std::chrono_literals;

namespace {

leat::Task<int> depth(int levels) {
  if (levels == 0) {
    co_await leat::sleep(1ms);
    co_return 0;
  }
  const int below = co_await depth(levels - 1);
  co_return below + 1;
}

leat::Task<std::size_t> length_later(const std::string& text) {
  co_await leat::sleep(5ms);
  co_return text.size();
}

}  // namespace

TEST_CASE("the parts of the runtime work together") {
  leat::simulate([]() -> leat::Task<> {
    const auto start = leat::now();
    const int levels = co_await depth(100'000);
    CHECK(levels == 100'000);
    CHECK(leat::now() - start == 1ms);

    const auto cut = co_await leat::timeout(500us, depth(100'000));
    CHECK(fmt::format("{}", cut) == "timed out");

    leat::Channel<std::unique_ptr<int>> channel(2);
    int sum = 0;
    co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
      scope.spawn(length_later, "a literal that is too long for a short string");
      scope.spawn_anywhere([&]() -> leat::Task<> {
        co_await leat::blocking([&] {
          for (int n = 1; n <= 100; ++n) channel.blocking_send(std::make_unique<int>(n));
        });
        channel.close();
      });
      while (auto item = co_await channel.receive()) sum += **item;
    });
    CHECK(sum == 5050);
    const auto refused = co_await leat::attempt(channel.send(nullptr));
    CHECK(refused.error() == leat::Errc::closed);

    const auto race = co_await leat::when_any(leat::sleep(1h), depth(3));
    CHECK(std::get<1>(race) == 3);
    const auto both = co_await leat::when_all(leat::shield(depth(2)), leat::yield());
    CHECK(std::get<0>(both) == 2);
    const std::vector<int> sizes{1, 2, 3};
    const auto all = co_await leat::when_all(sizes, depth);
    CHECK(all == sizes);
    const auto indices = co_await leat::on_each_loop(leat::loop_index);
    CHECK(indices.size() == 1);
    co_await leat::finally(std::suspend_never(), [&] { sum = 0; });
    CHECK(sum == 0);
  });
}

TEST_CASE("a deadlock says who waits for what") {
  const auto stuck = []() -> leat::Task<> {
    leat::Channel<int> channel(0);
    co_await leat::shield([&]() -> leat::Task<> { co_await channel.receive(); });
  };
  CHECK_THROWS_WITH(leat::simulate({.seed = 7}, stuck),
                    doctest::Contains("waits for an item from a channel at"));
}
