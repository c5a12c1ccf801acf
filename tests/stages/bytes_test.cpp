#include <array>
#include <map>
#include <memory>
#include <random>
#include <span>

#include "helpers.hpp"

namespace {

using leat::detail::is_copyable;
using leat::detail::weight_of;

struct Heavy {
  [[nodiscard]] std::size_t weight() const { return bytes; }
  std::size_t bytes;
};

using Boxes = std::vector<std::unique_ptr<int>>;
struct WithBoxes {
  std::string name;
  std::optional<int> number;
  Boxes boxes;
};
struct OnlyBoxes {
  Boxes boxes;
};
struct Tree {
  std::string name;
  std::optional<std::string> note;
  std::vector<Tree> children;
};
static_assert(!is_copyable<WithBoxes>() && !is_copyable<OnlyBoxes>());
static_assert(!is_copyable<std::map<int, Boxes>>() && !is_copyable<std::tuple<int, Boxes>>());
static_assert(is_copyable<Tree>() && is_copyable<std::map<std::string, Trace>>());

std::size_t own_value(int item) {
  return static_cast<std::size_t>(item);
}

}  // namespace

TEST_CASE("an item weighs its size and what it owns") {
  const std::string text(1000, 'x');
  CHECK(weight_of(text) == sizeof(text) + 1000);
  CHECK(weight_of(Trace{text, text}) == sizeof(Trace) + 2 * weight_of(text));
  CHECK(weight_of(std::pair(1, text)) == sizeof(std::pair<int, std::string>) + 1000);
  CHECK(weight_of(std::optional(text)) == sizeof(std::optional<std::string>) + 1000);
  CHECK(weight_of(std::array{text, text}) == 2 * weight_of(text));
  CHECK(weight_of(std::make_unique<std::string>(text)) == sizeof(void*) + weight_of(text));
  CHECK(weight_of(std::string_view(text)) == sizeof(std::string_view));
  CHECK(weight_of(std::make_shared<std::string>(text)) == sizeof(std::shared_ptr<int>));
  CHECK(weight_of(Heavy{77}) == 77);
}

SIMULATED_TEST("by default a stage takes in 256 MiB, counting the items in its handlers") {
  leat::Stage<Heavy> stage({}, [](Heavy /*item*/) { return forever(); });
  stage.on_drop([](Heavy /*item*/) {});
  leat::Supervisor supervisor(stage);
  const auto body = [&]() -> leat::Task<> {
    while (true) co_await stage.inject(Heavy{1U << 20U});
  };
  const auto look = [&]() -> leat::Task<> {
    co_await leat::sleep(1min);
    CHECK(stage.stats().accepted == 256);
    CHECK(stage.stats().bytes == 256U << 20U);
    CHECK(says(leat::to_string(supervisor.report()), "is held back by max_bytes"));
  };
  co_await leat::when_any(supervisor.run(body), look());
  CHECK(stage.stats().bytes == 0);
}

SIMULATED_TEST("items wait for bytes in order of arrival, and one that is too heavy enters alone") {
  Ints seen;
  int weighings = 0;
  leat::Stage<int> stage({.max_bytes = 100}, [&](int item) -> leat::Task<> {
    seen.push_back(item);
    CHECK(stage.stats().bytes == own_value(item));
    co_await leat::sleep(1s);
  });
  stage.weigh_by([&](int item) { return ++weighings, own_value(item); });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(leat::when_all(stage.inject(60), stage.inject(500), stage.call(1)));
  CHECK(seen == Ints{60, 500, 1});
  CHECK(weighings == 3);
}

SIMULATED_TEST("outputs that wait to leave count, and so hold back the injector") {
  leat::Stage<int, Heavy> inflate({.max_bytes = 100}, [](int /*item*/) { return Heavy{1000}; });
  leat::Stage<Heavy> sink(fixed(1, 1), [](Heavy /*item*/) { return leat::sleep(1s); });
  inflate.set_next(sink);
  leat::Supervisor supervisor(inflate, sink);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await feed(inflate, 3);
    co_await leat::sleep(1ms);
    CHECK(inflate.stats().bytes >= 1000);
    CHECK_FALSE(inflate.try_inject(0));
  });
  CHECK(inflate.stats().bytes == 0);
}

SIMULATED_TEST("a batch is bounded by bytes, and goes out when an injector waits for them") {
  for (const bool keyed : {false, true}) {
    for (const std::size_t bytes : {std::size_t{35}, SIZE_MAX}) {
      std::vector<std::size_t> sizes;
      leat::Stage<int> stage(
          {.max_bytes = 50},
          leat::batched({.size = 100, .linger = 1h, .bytes = bytes},
                        [&](std::span<int> all) { sizes.push_back(all.size()); }));
      stage.weigh_by([](int /*item*/) { return 10; });
      if (keyed) stage.key_by([](int item) { return item % 2; });
      const Stopwatch watch;
      leat::Supervisor supervisor(stage);
      co_await supervisor.run(feed(stage, 30));
      CHECK(std::ranges::max(sizes) == (bytes == 35 ? 3 : 5));
      CHECK(stage.stats().done == 30);
      CHECK(watch.elapsed() < 1s);
    }
  }
}

SIMULATED_TEST("a cycle is admitted over max_bytes") {
  leat::Stage<int, int> there({.max_bytes = 1}, identity);
  leat::Stage<int> back({.max_bytes = 1}, [&](int item) -> leat::Task<> {
    for (int copy = 0; copy < 2 && item > 0; ++copy) co_await there.inject(item - 1);
  });
  there.set_next(back);
  leat::Supervisor supervisor(there, back);
  co_await supervisor.run(there.inject(5));
  CHECK(back.stats().done == 63);
}

SIMULATED_TEST("a batch takes no weightless item after one that is too heavy, and bytes end at 0") {
  std::vector<Ints> batches;
  const auto keep = [&](std::span<int> items) { batches.emplace_back(items.begin(), items.end()); };
  leat::Stage<int> batching(fixed(1), leat::batched({.size = 10, .bytes = 100}, keep));
  leat::Stage<int> waiting({}, takes(1ms));
  const auto weight = [](int item) { return static_cast<std::size_t>(item); };
  batching.weigh_by(weight);
  waiting.weigh_by(weight);
  leat::Supervisor supervisor(batching, waiting);
  co_await supervisor.run([&]() -> leat::Task<> {
    for (const int item : Ints{500, 0, 60, 40, 1}) co_await batching.inject(item);
    co_await feed(waiting, 5000);
  });
  CHECK(batches == std::vector<Ints>{{500}, {0, 60, 40}, {1}});
  CHECK(waiting.stats().bytes == 0);
}

TEST_CASE("strings stay within max_bytes and arrive once, through bursts, calls and overloads") {
  for (unsigned seed = 1; seed <= 40; ++seed) {
    CAPTURE(seed);
    leat::simulate([seed]() -> leat::Task<> {
      constexpr int count = 3000;
      constexpr std::size_t most_bytes = 40'000;
      std::mt19937 random(seed);
      const std::size_t factor = seed % 4 == 0 ? 3 : 1;
      Ints handled(count);
      std::size_t inside = 0;
      const auto handle = [&](const std::string& item) {
        if (!item.ends_with('?') && random() % 200 == 0) throw leat::Overloaded(1ms);
        ++handled.at(std::stoul(item));
        inside -= factor * weight_of(item);
      };
      const auto handle_later = [&](const std::string& item) -> leat::Task<> {
        co_await leat::yield();
        handle(item);
      };
      const leat::StageOptions options{.max_bytes = most_bytes};
      leat::Stage<std::string> plain(options, handle);
      leat::Stage<std::string> waiting(options, handle_later);
      auto& stage = seed % 3 == 0 ? waiting : plain;
      if (factor > 1) stage.weigh_by([&](const std::string& s) { return factor * weight_of(s); });

      std::size_t most_inside = 0;
      leat::Supervisor supervisor(stage);
      co_await supervisor.run([&]() -> leat::Task<> {
        for (int index = 0; index < count; ++index) {
          std::string item = std::to_string(index) + std::string(random() % 400, ' ');
          const bool is_call = random() % 100 == 0;
          if (is_call) item += '?';
          const std::size_t weight = factor * weight_of(item);
          if (is_call) {
            co_await stage.call(std::move(item));
          } else {
            co_await stage.inject(std::move(item));
          }
          inside += weight;
          most_inside = std::max(most_inside, inside);
          if (random() % 50 == 0) CHECK(stage.stats().bytes >= inside);
        }
      });
      CHECK(handled == Ints(count, 1));
      CHECK(most_inside <= most_bytes);
      CHECK(most_inside > most_bytes / 2);
      CHECK(stage.stats().bytes == 0);
    });
  }
}

SIMULATED_TEST("a string that grows while its injector waits counts as what was accepted") {
  constexpr std::size_t size = 1000;
  leat::Stage<std::string> stage({.capacity = 1, .max_workers = 1},
                                 [](const std::string& /*item*/) { return leat::sleep(1s); });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    for (int count = 0; count < 2; ++count) co_await stage.inject(std::string());
    std::string text;
    co_await leat::when_all(stage.inject(std::move(text)), [&] { text.assign(size, 'x'); });
    co_await leat::sleep(500ms);
    CHECK(stage.stats().bytes == 2 * sizeof(std::string) + size);
  });
  CHECK(stage.stats().bytes == 0);
}
