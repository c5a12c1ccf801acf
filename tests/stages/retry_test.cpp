#include <exception>
#include <map>
#include <memory>
#include <span>

#include "helpers.hpp"

namespace {

auto keep_code(std::error_code& code) {
  return [&code](const std::exception_ptr& error) { code = leat::detail::Error(error).code(); };
}

}  // namespace

SIMULATED_TEST("a retry holds no worker, counts in the drain, and reports only its last failure") {
  int runs = 0;
  Trace errors;
  leat::Stage<std::string> stage({.max_workers = 2, .retry = {.attempts = 3, .backoff = 1s}},
                                 [&](std::string item) {
                                   const std::string taken = std::move(item);
                                   throw std::runtime_error(fmt::format("{} {}", taken, ++runs));
                                 });
  stage.on_error([&](const std::exception_ptr& error, std::string& item) {
    errors = {leat::detail::Error(error).message(), item};
  });
  const Stopwatch watch;
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await stage.inject("item");
    co_await leat::sleep(500ms);
    CHECK(stage.stats().busy == 0);
    CHECK(stage.stats().retrying == 1);
  });
  CHECK(errors == Trace{"item 3", "item"});
  CHECK(watch.elapsed() >= 3s);
  CHECK(watch.elapsed() <= 4500ms);
  CHECK(stage.stats().retries == 2);
  CHECK(stage.stats().failed == 1);
}

SIMULATED_TEST("a retry keeps its place in its key, in ordered and under one worker") {
  for (const int mode : {0, 1, 2}) {
    for (const bool refuses : {false, true}) {
      std::map<int, int> runs;
      Ints seen;
      // With one attempt, the handler gets bursts of items.
      const leat::StageOptions options{.max_workers = mode == 0 ? 1U : 8U,
                                       .ordered = mode == 1,
                                       .retry = {.attempts = refuses ? 1U : 3U}};
      leat::Stage<int, int> stage(options, [&](int item) {
        if (item % 17 != 5 || ++runs[item] == 3) return item;
        if (refuses) throw leat::Overloaded();
        throw std::runtime_error("failed");
      });
      if (mode == 2) stage.key_by([](int item) { return item % 3; });
      leat::Stage<int> sink(fixed(1, 4), collect(seen));
      stage.set_next(sink);
      leat::Supervisor supervisor(stage, sink);
      co_await supervisor.run(feed(stage, 300));
      CHECK(sorted(seen) == first(300));
      std::map<int, Ints> by_key;
      for (const int item : seen) by_key[mode == 2 ? item % 3 : 0].push_back(item);
      for (const auto& [key, items] : by_key) CHECK(std::ranges::is_sorted(items));
      CHECK(stage.stats().done == 300);
    }
  }
}

SIMULATED_TEST("retries take up capacity, and go to on_drop when the stage stops") {
  Ints dropped;
  leat::Stage<int> stage({.capacity = 3, .retry = {.attempts = 2, .backoff = 1h}},
                         [](int /*item*/) { throw std::runtime_error("failed"); });
  stage.on_drop(collect(dropped));
  leat::Supervisor supervisor(stage);
  (void)co_await leat::timeout(1s, supervisor.run(feed(stage, 100)));
  CHECK(stage.stats().accepted <= 4);
  CHECK(sorted(dropped) == first(static_cast<int>(stage.stats().accepted)));
  CHECK(is_balanced(stage.stats()));
}

SIMULATED_TEST("a failed batch is split, first half first, until the bad item fails alone") {
  std::vector<Ints> batches;
  Ints seen;
  Ints failed;
  leat::Stage<int, int> stage({.ordered = true, .retry = {.attempts = 2}},
                              leat::batched({.size = 4, .linger = 1h}, [&](std::span<int> all) {
                                const Ints& batch = batches.emplace_back(all.begin(), all.end());
                                if (std::ranges::count(batch, 1) > 0)
                                  throw std::runtime_error("bad");
                                return batch;
                              }));
  stage.on_error([&](const std::exception_ptr& /*error*/, int& item) { failed.push_back(item); });
  leat::Stage<int> sink({}, collect(seen));
  stage.set_next(sink);
  leat::Supervisor supervisor(stage, sink);
  co_await supervisor.run(feed(stage, 4));
  CHECK(batches == std::vector<Ints>{{0, 1, 2, 3}, {0, 1}, {0}, {1}, {1}, {2, 3}});
  CHECK(seen == Ints{0, 2, 3});
  CHECK(failed == Ints{1});
}

SIMULATED_TEST("a timeout cancels the attempt, and a batch is then tried again whole") {
  std::vector<std::size_t> sizes;
  std::error_code code;
  leat::Stage<int> stage({.timeout = 1s, .retry = {.attempts = 2, .backoff = 0s}},
                         leat::batched({.size = 4, .linger = 1h}, [&](std::span<int> all) {
                           sizes.push_back(all.size());
                           return forever();
                         }));
  stage.on_error(keep_code(code));
  const Stopwatch watch;
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 4));
  CHECK(sizes == std::vector<std::size_t>{4, 4});
  CHECK(code == leat::Errc::timed_out);
  CHECK(watch.elapsed() == 2s);
  CHECK(stage.stats().failed == 4);
}

SIMULATED_TEST("a call is retried, and can be cancelled while it waits for that") {
  int runs = 0;
  Ints seen;
  leat::Stage<int, int> stage({.ordered = true, .retry = {.attempts = 2, .backoff = 1min}},
                              [&](int item) -> leat::Task<int> {
                                if (++runs % 2 == 1) co_await throw_after(1ms, "failed");
                                co_return item;
                              });
  leat::Stage<int> sink({}, collect(seen));
  stage.set_next(sink);
  leat::Supervisor supervisor(stage, sink);
  Stopwatch watch;
  co_await supervisor.run([&]() -> leat::Task<> {
    CHECK(co_await stage.call(7) == 7);
    watch = {};
    CHECK((co_await leat::timeout(1s, stage.call(8))).timed_out());
    co_await stage.inject(9);
  });
  CHECK(seen == Ints{9});
  CHECK(watch.elapsed() == 1s);
  CHECK(stage.stats().dropped == 1);
}

TEST_CASE("options that could not keep their promise are refused") {
  const auto consume = [](Token /*item*/) {};
  CHECK(says(misuse_in([&] { leat::Stage<Token>({.retry = {.attempts = 2}}, consume); }),
             "take a reference"));
  CHECK(says(misuse_in([&] { leat::Stage<Token>({.retry = {.attempts = 0}}, consume); }),
             "attempts"));
  CHECK(says(misuse_in([&] { leat::Stage<Token>({.timeout = 1s}, consume); }), "coroutine"));
  CHECK(says(misuse_in([&] { leat::Stage<Token>({.max_bytes = 0}, consume); }), "max_bytes"));
}

SIMULATED_TEST("a timeout does not count the time that a handler's call waits for room") {
  leat::Stage<int> slow(fixed(1, 1), [](int item) { return leat::sleep(item < 0 ? 10s : 0s); });
  leat::Stage<int> caller({.timeout = 15s},
                          [&](int item) -> leat::Task<> { co_await slow.call(item); });
  leat::Supervisor supervisor(caller, slow);
  co_await supervisor.run([&]() -> leat::Task<> {
    for (int item = 0; item < 2; ++item) co_await slow.inject(-1);
    co_await caller.inject(0);
  });
  CHECK(caller.stats().done == 1);
}

SIMULATED_TEST("bad items in many batches do not slow a stage down") {
  const auto store = [](std::span<int> items) -> leat::Task<> {
    co_await leat::sleep(1ms);
    if (std::ranges::any_of(items, [](int item) { return item % 50 == 0; })) {
      throw std::runtime_error("bad");
    }
    co_await leat::sleep(20ms);
  };
  leat::Stage<int> stage({.retry = {.attempts = 2}}, leat::batched({.size = 32}, store));
  stage.on_error(ignore_error);
  const Stopwatch watch;
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 10'000));
  CHECK(stage.stats().failed == 200);
  CHECK(watch.elapsed() < 5s);
}
