#include "helpers.hpp"

LOOPS_TEST(2, "a loop is busy while a task holds it, and not while it waits") {
  co_await leat::sleep(50ms);
  const leat::LoopStats before = leat::loop_stats().at(0);
  CHECK(before.uptime - before.busy >= 25ms);

  std::this_thread::sleep_for(50ms);
  const std::vector<leat::LoopStats> after = leat::loop_stats();
  REQUIRE(after.size() == 2);
  CHECK(after[0].busy - before.busy >= 50ms);
  CHECK(after[0].busy <= after[0].uptime);
  CHECK(after[0].cpu > before.cpu);
  CHECK(after[0].cpu - before.cpu < 25ms);
  CHECK(after[1].index == 1);
  CHECK(after[1].busy < after[0].busy);
}

LOOPS_TEST(1, "turns and system calls are counted from the loop's start") {
  const leat::LoopStats start = leat::loop_stats().at(0);
  CHECK(start.turns == 0);
  CHECK(start.system_calls == 0);

  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  leat::TcpStream client = co_await leat::TcpStream::connect(listener.address());
  leat::TcpStream server = co_await listener.accept();
  constexpr std::uint64_t messages = 100;
  for (std::uint64_t count = 0; count < messages; ++count) {
    co_await leat::when_all(server.receive(), client.write("ping"));
  }
  const leat::LoopStats end = leat::loop_stats().at(0);
  CHECK(end.turns >= messages);
  CHECK(end.system_calls >= messages);
  CHECK(end.system_calls <= 10 * messages);
}

LOOPS_TEST(2, "a supervisor's report has the loops beside the stages") {
  leat::Stage<int> stage({.name = "only"}, [](int) {});
  leat::Supervisor supervisor(stage);
  const leat::Report report = co_await supervisor.run([&] { return supervisor.report(); });
  CHECK(report.loops.size() == 2);
  CHECK_SAYS(leat::to_string(report), "\nonly ");
  CHECK_SAYS(leat::to_string(report), "\nloop ");
  CHECK_SAYS(leat::prometheus(report), "\nleat_loop_turns_total{loop=\"1\"} ");
}

TEST_CASE("only real loops that still run have counters") {
  leat::run([] {});
  CHECK(leat::loop_stats().empty());
  const leat::Runtime runtime;
  CHECK(leat::loop_stats().size() == 1);
  CHECK(leat::simulate(leat::loop_stats).empty());
}
