#include <memory>
#include <string>
#include <thread>

#include "support/loops.hpp"

using namespace support;

namespace {

const leat::TaskLocal<std::string> request_id;
const leat::TaskLocal<int> attempt_number;

std::string present_id() {
  const std::string* const id = request_id.get();
  return id != nullptr ? *id : "none";
}

leat::Task<std::string> id_after(leat::Duration delay) {
  co_await leat::sleep(delay);
  co_return present_id();
}

}  // namespace

SIMULATED_TEST("a task-local value is seen inside with, and nowhere else") {
  const auto ids = co_await leat::when_all(request_id.with("a", id_after, 2s), id_after(1s),
                                           request_id.with("b", present_id));
  CHECK(ids == std::tuple<std::string, std::string, std::string>("a", "none", "b"));
  CHECK(present_id() == "none");
  std::thread([] { CHECK(present_id() == "none"); }).join();
}

SIMULATED_TEST("an inner value hides an outer one until it ends, however it ends") {
  const auto inner = []() -> leat::Task<> {
    CHECK(present_id() == "inner");
    CHECK(*attempt_number.get() == 2);
    co_await throw_after(1s, "no");
  };
  const auto outer = [&]() -> leat::Task<> {
    (void)co_await leat::attempt(request_id.with("inner", inner));
    CHECK(present_id() == "outer");
    (void)co_await leat::timeout(1ms, request_id.with("inner", inner));
    CHECK(present_id() == "outer");
  };
  co_await request_id.with("outer", [&] { return attempt_number.with(2, outer); });
}

LOOPS_TEST(2, "a value passes to operands, spawned tasks, other loops, threads and generators") {
  const auto check_id = [] { CHECK(present_id() == "r7"); };
  const auto generate = []() -> leat::Generator<std::string> { co_yield co_await id_after(1ms); };
  auto ids = generate();
  co_await request_id.with("r7", [&]() -> leat::Task<> {
    co_await leat::when_all(check_id, leat::timeout(1h, check_id), leat::when_any(check_id));
    co_await leat::on_each_loop(check_id);
    co_await leat::blocking(check_id);
    co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
      scope.spawn(check_id);
      co_await scope.join();
      scope.spawn_anywhere(check_id);
    });
    const auto id = co_await ids.next();
    CHECK(id == "r7");
  });
  const std::string on_pool = co_await leat::blocking(present_id);
  CHECK(on_pool == "none");
}

SIMULATED_TEST("a value passes into blocking functions under simulate, while they wait too") {
  leat::Channel<int> channel(0);
  const auto receive = [&] {
    (void)channel.blocking_receive();
    return present_id();
  };
  const auto on_thread = [&] { return leat::blocking(receive); };
  const auto ids = co_await leat::when_all(request_id.with("a", on_thread),
                                           request_id.with("b", on_thread), [&]() -> leat::Task<> {
                                             co_await leat::sleep(1s);
                                             channel.close();
                                           });
  CHECK(std::get<0>(ids) == "a");
  CHECK(std::get<1>(ids) == "b");
}

SIMULATED_TEST("a task that is spawned into an outer scope keeps its spawner's value alive") {
  static const leat::TaskLocal<Witness> witness;
  Trace trace;
  co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    const auto task = [&]() -> leat::Task<> {
      co_await leat::sleep(1s);
      trace.emplace_back(witness.get() != nullptr ? "seen" : "lost");
    };
    co_await witness.with(Witness(trace, "destroyed"), [&] { scope.spawn(task); });
    co_await witness.with(Witness(trace, "destroyed"),
                          [&] { return leat::blocking([&] { scope.spawn_anywhere(task); }); });
    trace.emplace_back("with ended");
  });
  CHECK(trace == Trace{"with ended", "seen", "destroyed", "seen", "destroyed"});
}

SIMULATED_TEST("a value that is hidden is not kept alive by later tasks") {
  static const leat::TaskLocal<std::shared_ptr<int>> held;
  struct Relay {
    static leat::Task<> run(leat::Scope& scope, const std::shared_ptr<int>& alive, int left) {
      CHECK(alive.use_count() <= 2);
      if (left == 0) co_return;
      co_await held.with(alive,
                         [&] { scope.spawn(run, std::ref(scope), std::cref(alive), left - 1); });
    }
  };
  const auto alive = std::make_shared<int>();
  co_await leat::with_scope([&](leat::Scope& scope) { return Relay::run(scope, alive, 10); });
}

SIMULATED_TEST("a value does not pass through a channel") {
  leat::Channel<int> channel(0);
  const auto receive = [&]() -> leat::Task<> {
    (void)co_await channel.receive();
    CHECK(present_id() == "none");
  };
  co_await leat::when_all(
      receive, request_id.with("sender", [&]() -> leat::Task<> { co_await channel.send(1); }));
}

SIMULATED_TEST("the log's sink, and a destructor in a cancelled task, see the value") {
  Trace seen;
  struct LogsAtEnd {
    ~LogsAtEnd() { leat::log::error("gone"); }
  };
  auto before = leat::log::set_sink(
      [&](leat::log::Level /*level*/, std::string_view /*text*/) { seen.push_back(present_id()); });
  (void)co_await leat::timeout(1s, request_id.with("r7", []() -> leat::Task<> {
    const LogsAtEnd logs;
    co_await forever();
  }));
  leat::log::error("outside");
  leat::log::set_sink(std::move(before));
  CHECK(seen == Trace{"r7", "none"});
}
