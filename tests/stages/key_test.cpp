#include <array>
#include <cmath>
#include <map>
#include <span>
#include <tuple>

#include "helpers.hpp"

SIMULATED_TEST("a key with 90% of the items keeps its order, and holds up no other key") {
  const auto key_of = [](int item) { return item % 10 == 9 ? item : 0; };
  const Stopwatch watch;
  Ints hot;
  Overlap hot_overlap;
  leat::Duration last_cold{0};
  leat::Stage<int> stage({.min_workers = 32}, [&](int item) -> leat::Task<> {
    if (key_of(item) == 0) {
      hot.push_back(item);
      co_await hot_overlap.stay(10ms);
    } else {
      co_await leat::sleep(10ms);
      last_cold = watch.elapsed();
    }
  });
  stage.key_by(key_of);
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 1000));
  CHECK(hot.size() == 900);
  CHECK(hot == sorted(hot));
  CHECK(hot_overlap.peak == 1);
  CHECK(last_cold <= 40ms);
}

SIMULATED_TEST("items that wait for their key hold no worker, and call for none") {
  for (const leat::Tuning tuning : {leat::Tuning::guarded, leat::Tuning::classic}) {
    leat::Stage<int> stage({.capacity = 20, .tuning = tuning}, takes(10ms));
    stage.key_by([](int item) { return item % 3; });
    leat::Supervisor supervisor(stage);
    co_await supervisor.run([&]() -> leat::Task<> {
      co_await feed(stage, 100);
      co_await leat::sleep(1ms);
      CHECK(stage.stats().workers == 3);
      CHECK(stage.stats().busy == 3);
    });
  }
}

SIMULATED_TEST("a key may refer to the item, by itself or in a tuple, pair or optional") {
  struct Visit {
    std::string page;
    int number;
  };
  const auto order_with = [](auto key_of) -> leat::Task<Ints> {
    Ints order;
    leat::Stage<Visit> stage({}, [&](Visit visit) -> leat::Task<> {
      visit.page.assign(visit.page.size(), '?');
      co_await leat::sleep(visit.number == 1 ? 9ms : 1ms);
      order.push_back(visit.number);
    });
    stage.key_by(key_of);
    leat::Supervisor supervisor(stage);
    co_await supervisor.run([&]() -> leat::Task<> {
      std::array<Visit, 3> visits{{{"a", 1}, {"a", 2}, {"b", 3}}};
      for (Visit& visit : visits) {
        visit.page.append(40, '.');
        co_await stage.inject(std::move(visit));
        co_await leat::sleep(1ms);
      }
    });
    co_return order;
  };
  using View = std::string_view;
  std::array orders{
      order_with([](const Visit& visit) { return View(visit.page); }),
      order_with([](const Visit& visit) { return std::tie(visit.page); }),
      order_with([](const Visit& visit) { return std::pair(0, std::optional<View>(visit.page)); }),
  };
  for (auto& task : orders) {
    const Ints order = co_await std::move(task);
    CHECK(order == Ints{3, 1, 2});
  }
}

SIMULATED_TEST("batches that run at once share no key, and keep the order of each") {
  std::map<int, Ints> seen;
  Overlap overlap;
  const auto handler = [&](std::span<int> items) -> leat::Task<> {
    co_await overlap.stay((1 + items.front() % 5) * 1ms);
    for (const int item : items) seen[item % 13].push_back(item);
  };
  leat::Stage<int> stage({.capacity = 50}, leat::batched({.size = 8, .linger = 2ms}, handler));
  stage.key_by([](int item) { return item % 13; });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 1300));
  CHECK(overlap.peak > 1);
  for (const auto& [key, items] : seen) {
    CHECK(items.size() == 100);
    CHECK(items == sorted(items));
  }
}

SIMULATED_TEST("a key function that throws fails the inject, and accepts nothing") {
  leat::Stage<int> stage({}, ignore);
  stage.key_by([](int /*item*/) -> int { throw std::runtime_error("no key"); });
  leat::Supervisor supervisor(stage);
  const auto outcome = co_await supervisor.run(leat::attempt(stage.inject(1)));
  CHECK(outcome.message() == "no key");
  CHECK(stage.stats().accepted == 0);
}

SIMULATED_TEST("a key that is not a number is refused, and the stage carries on") {
  leat::Stage<double> stage({}, [](double /*item*/) {});
  stage.key_by([](double item) { return item; });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    const auto outcome = co_await leat::attempt(stage.inject(std::nan("")));
    CHECK(outcome.error() == leat::Errc::misuse);
    co_await stage.inject(1.5);
  });
  CHECK(stage.stats().done == 1);
}
