#include <cstdio>
#include <cstdlib>

#include "helpers.hpp"

namespace {

double in_ms(leat::Duration duration) {
  return std::chrono::duration<double, std::milli>(duration).count();
}

leat::Report report_with_hostile_names() {
  const Trace names{"plain",
                    "plain",
                    "plain#2",
                    "quote\"} 1\nx{y=\"",
                    "back\\slash\\",
                    "cr\r\ttab",
                    "\xff\xc0\x80",
                    "\xfe\xfe\xfe",
                    "\xed\xa0\x80",
                    "größe ✓",
                    "",
                    std::string("nul\0", 4)};
  leat::Report report;
  for (const std::string& name : names) report.stages.push_back({{}, name});
  report.loops = {{.index = 0}, {.index = 1}, {.runtime = 1, .index = 0}};
  return report;
}

}  // namespace

SIMULATED_TEST("the report gives each stage's rate and latencies, and names the bottleneck") {
  leat::Stage<int, int> parse({.name = "parse", .capacity = 10},
                              [](int item) { return value_after(1ms, item); });
  leat::Stage<int, int> query(
      {.name = "query", .capacity = 10, .min_workers = 2, .max_workers = 2},
      [](int item) { return value_after(item % 20 == 0 ? 48ms : 8ms, item); });
  leat::Stage<int> reply({.name = "reply"}, takes(2ms));
  parse.set_next(query);
  query.set_next(reply);
  leat::Supervisor supervisor(parse, query, reply);
  CHECK(supervisor.report().bottleneck.empty());
  const leat::Report report = co_await supervisor.run([&]() -> leat::Task<leat::Report> {
    co_await feed(parse, 1000);
    co_return supervisor.report();
  });

  CHECK(report.bottleneck == "query");
  const leat::StageReport& line = report.stages.at(1);
  CHECK(line.queued == 10);
  CHECK(line.workers == 2);
  CHECK(line.ceiling == 2);
  CHECK(line.rate == doctest::Approx(200).epsilon(0.05));
  CHECK(in_ms(line.service.p50) == doctest::Approx(8).epsilon(0.04));
  CHECK(in_ms(line.service.p99) == doctest::Approx(48).epsilon(0.04));
  CHECK(line.wait.p50 >= 38ms);
  CHECK(line.wait.p99 <= 85ms);
  // Time spent blocked on the next stage is not service.
  CHECK(report.stages.at(0).service.p99 == 1ms);

  const std::string table = fmt::format("{}", report);
  CHECK(std::count(table.begin(), table.end(), '\n') == 4);
  CHECK(table.ends_with("bottleneck: query"));
  CHECK(says(leat::prometheus(report), "leat_stage_queued{stage=\"query\"} 10\n"));
  CHECK(says(leat::prometheus(report), "leat_stage_bottleneck{stage=\"query\"} 1\n"));
}

SIMULATED_TEST("each decision is logged with its reason") {
  const CapturedLog log(leat::log::Level::debug);
  leat::Stage<int> stage({.name = "slow"}, takes(7s));
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await feed(stage, 40);
    co_await leat::sleep(2min);
  });
  CHECK(any_says(log.lines, "'slow': from 0 to 1 workers: its minimum"));
  CHECK(any_says(log.lines, "to 4 workers: clogged"));
  CHECK(any_says(log.lines, "from 4 to 5: nothing has succeeded yet"));
  CHECK(any_says(log.lines, "the backend keeps up"));
  CHECK(any_says(log.lines, "a backlog and no completion"));
  CHECK(any_says(log.lines, "to 1 workers: no clog for several scans"));
}

TEST_CASE("a stage's name stays text, in the table and in a metric's label") {
  const leat::Report report = report_with_hostile_names();
  const std::string table = leat::to_string(report);
  CHECK(std::count(table.begin(), table.end(), '\n') ==
        2 + std::ssize(report.stages) + std::ssize(report.loops));

  const std::string page = leat::prometheus(report);
  CHECK(says(page, R"({stage="quote\"} 1\nx{y=\""})"));
  CHECK(says(page, R"({stage="back\\slash\\"})"));
  CHECK(says(page, R"({stage="größe ✓"})"));
  CHECK(says(page, R"({stage="plain#2#2"})"));
}

TEST_CASE("of stages with one name, the metrics mark only the busiest as the bottleneck") {
  const leat::Report report{
      .stages = {{{.utilization = 1}, "same"}, {{.utilization = 0.1}, "same"}},
      .bottleneck = "same"};
  const std::string page = leat::prometheus(report);
  CHECK(says(page, "leat_stage_bottleneck{stage=\"same\"} 1\n"));
  CHECK(says(page, "leat_stage_bottleneck{stage=\"same#2\"} 0\n"));
}

TEST_CASE("each loop has its line in the table and its own series, with or without stages") {
  const leat::Report report{
      .loops = {{.index = 1, .turns = 7, .system_calls = 9, .busy = 1500ms, .cpu = 250ms},
                {.runtime = 2, .index = 1, .turns = 8}}};
  CHECK(leat::to_string(report) ==
        "loop         turns system calls  uptime    busy     cpu\n"
        "1                7            9     0ns    1.5s   250ms\n"
        "2.1              8            0     0ns     0ns     0ns");

  const std::string page = leat::prometheus(report);
  CHECK(says(page, "leat_loop_turns_total{loop=\"1\"} 7\n"));
  CHECK(says(page, "leat_loop_turns_total{loop=\"1\",runtime=\"2\"} 8\n"));
  CHECK(says(page, "leat_loop_system_calls_total{loop=\"1\"} 9\n"));
  CHECK(says(page, "leat_loop_busy_seconds_total{loop=\"1\"} 1.5\n"));
  CHECK(says(page, "leat_loop_cpu_seconds_total{loop=\"1\"} 0.25\n"));
  CHECK(!says(page, "leat_stage_"));
}

TEST_CASE("promtool accepts the metrics, whatever the stages' names" *
          doctest::skip(std::getenv("PROMTOOL") == nullptr)) {
  std::FILE* const promtool = popen("\"$PROMTOOL\" check metrics", "w");
  REQUIRE(promtool != nullptr);
  fmt::print(promtool, "{}", leat::prometheus(report_with_hostile_names()));
  CHECK(pclose(promtool) == 0);
}

TEST_CASE("a quantile with no samples is not a number") {
  const std::string text = leat::prometheus({.stages = {{{}, "idle"}}});
  CHECK(says(text, "leat_stage_wait_seconds{stage=\"idle\",quantile=\"0.5\"} NaN\n"));
}
