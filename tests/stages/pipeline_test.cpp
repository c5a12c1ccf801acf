// Stages in a line, and outputs that multiply.

#include <exception>
#include <memory>
#include <optional>
#include <ranges>
#include <span>

#include "helpers.hpp"
#include "metrics/progress.hpp"

namespace {

leat::Generator<int> count_to(int end) {
  for (int item = 0; item < end; ++item) co_yield item;
}

}  // namespace

SIMULATED_TEST("a pipeline deduces its types, filters, and gives the report") {
  Ints seen;
  int errors = 0;
  const leat::Report report =
      co_await leat::pipeline(count_to(200))
          .then(
              {.name = "even", .ordered = true},
              [](int item) -> leat::Task<std::optional<std::string>> {
                co_await leat::sleep(item * 7 % 13 * 1ms);
                if (item == 1) throw std::runtime_error("failed");
                if (item % 2 == 1) co_return std::nullopt;
                co_return std::to_string(item / 2);
              },
              [&](auto& stage) { stage.on_error([&](const std::exception_ptr&) { ++errors; }); })
          .then({.ordered = true}, leat::batched({.size = 7},
                                                 [](std::span<std::string> all) {
                                                   Ints numbers;
                                                   for (auto& each : all)
                                                     numbers.push_back(std::stoi(each));
                                                   return numbers;
                                                 }))
          .then({.ordered = true},
                [&](int item) -> leat::Task<> {
                  seen.push_back(co_await value_after(item % 5 * 1ms, item));
                })
          .run();
  CHECK(seen == first(100));
  CHECK(errors == 1);
  CHECK(report.stages.at(0).name == "even");
  CHECK(report.stages.at(2).done == 100);
}

SIMULATED_TEST("a pipeline borrows an lvalue, owns an rvalue, and reads a channel to its end") {
  Trace words{"a", "b"};
  std::string text;
  co_await leat::pipeline(words).then({}, [&](std::string&& word) { text += word; }).run();
  CHECK(text == "ab");
  CHECK(words == Trace{"a", "b"});

  Ints seen;
  std::vector<std::unique_ptr<int>> boxes;
  boxes.push_back(std::make_unique<int>(0));
  co_await leat::pipeline(std::move(boxes))
      .then({}, [&](std::unique_ptr<int> box) { seen.push_back(*box); })
      .run();
  co_await leat::pipeline(std::views::iota(1, 3)).then({}, collect(seen)).run();
  leat::Channel<int> channel(1);
  co_await channel.send(3);
  channel.close();
  co_await leat::pipeline(channel).then({}, collect(seen)).run();
  CHECK(seen == first(4));
}

SIMULATED_TEST("each next stage gets every output, at the pace of the slowest") {
  Trace quick_seen;
  Trace slow_seen;
  leat::Stage<int, std::string> source(fixed(1, 1), [](int item) { return std::to_string(item); });
  leat::Stage<std::string> slow(fixed(1, 1), [&](std::string item) -> leat::Task<> {
    co_await leat::sleep(1s);
    slow_seen.push_back(std::move(item));
    CHECK(quick_seen.size() <= slow_seen.size() + 2);
  });
  leat::Stage<std::string> quick({},
                                 [&](std::string item) { quick_seen.push_back(std::move(item)); });
  source.set_next(quick, slow);
  leat::Supervisor supervisor(source, quick, slow);
  co_await supervisor.run(feed(source, 50));
  CHECK(slow_seen.back() == "49");
  CHECK(slow_seen == quick_seen);
  CHECK(source.stats().done == 50);
}

SIMULATED_TEST("a generator handler runs only as the next stage has room, and cannot be called") {
  int made = 0;
  Ints seen;
  leat::Stage<int, int> expand({.ordered = true, .timeout = 10ms},
                               [&](int item) -> leat::Generator<int> {
                                 for (int part = 0; part < 20; ++part, ++made)
                                   co_yield 20 * item + part;
                               });
  leat::Stage<int> sink(fixed(1, 2), [&](int item) -> leat::Task<> {
    CHECK(made <= item + 3);
    seen.push_back(co_await value_after(1s, item));
  });
  expand.set_next(sink);
  leat::Supervisor supervisor(expand, sink);
  co_await supervisor.run([&]() -> leat::Task<> {
    CHECK((co_await leat::attempt(expand.call(0))).error() == leat::Errc::misuse);
    co_await feed(expand, 3);
  });
  CHECK(seen == first(60));
}

SIMULATED_TEST("a generator handler is not run again once it has yielded") {
  int runs = 0;
  Ints seen;
  const leat::Report report =
      co_await leat::pipeline(count_to(1))
          .then(
              {.retry = {.attempts = 5}},
              [&](int item) -> leat::Generator<int> {
                if (++runs > 1) co_yield item;
                throw std::runtime_error("failed");
              },
              [](auto& stage) { stage.on_error([](const std::exception_ptr& /*error*/) {}); })
          .then({}, collect(seen))
          .run();
  CHECK(runs == 2);
  CHECK(seen == Ints{0});
  CHECK(report.stages.at(0).failed == 1);
}

TEST_CASE("progress has a line for each stage, and a bar and the time left if there is a total") {
  leat::Report report;
  report.stages.resize(2);
  report.stages[0].name = "fetch";
  report.stages[0].done = 25;
  report.stages[0].rate = 1;
  report.stages[1].name = "print";
  const Trace with_total = leat::detail::progress_lines(report, 100);
  REQUIRE(with_total.size() == 3);
  CHECK(with_total[0].starts_with("fetch"));
  CHECK(with_total[2] == "[#####---------------] 25%, 25 of 100, 1:15 left");
  CHECK(leat::detail::progress_lines(report, 0).size() == 2);

  report.stages[0].done = report.stages[1].accepted = 100;
  report.stages[1].done = 50;
  report.stages[1].rate = 5;
  CHECK(leat::detail::progress_lines(report, 100).back().ends_with("50 of 100, 0:10 left"));
}

SIMULATED_TEST(
    "when a pipeline is stopped, the item that it took from its source goes to on_drop") {
  int taken = 0;
  Ints dropped;
  const auto numbers = [&]() -> leat::Generator<int> {
    while (true) co_yield taken++;
  };
  (void)co_await leat::timeout(
      1s, leat::pipeline(numbers())
              .then(fixed(1, 2), takes(1h), [&](auto& stage) { stage.on_drop(collect(dropped)); })
              .run());
  CHECK(taken == 4);
  CHECK(dropped == Ints{1, 2, 3});
}
