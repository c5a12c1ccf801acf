#include <array>
#include <latch>
#include <optional>

#include "diagnostics/place.hpp"
#include "helpers.hpp"

namespace {

constexpr int receive_line = __LINE__ + 2;
leat::Task<> receive_from(leat::Channel<int>& channel) {
  co_await channel.receive();
}

leat::Task<> nest(int levels, leat::Event& bottom) {
  if (levels == 0) {
    bottom.set();
    co_await forever();
  }
  co_await leat::with_scope(
      [&](leat::Scope& scope) { scope.spawn(nest, levels - 1, std::ref(bottom)); });
}

/// The dump that is taken once what `start` has spawned is waiting.
template <class Start>
leat::Task<std::string> dump_after(Start start) {
  std::string dump;
  co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    start(scope);
    co_await leat::sleep(1ms);
    dump = leat::dump_tasks();
    scope.cancel();
  });
  co_return dump;
}

}  // namespace

SIMULATED_TEST("a dump says what each task waits for, where, and where it was spawned") {
  leat::Channel<int> channel(1);
  const int spawn_line = __LINE__ + 2;
  const std::string dump = co_await dump_after([&](leat::Scope& scope) {
    scope.spawn(receive_from, std::ref(channel));
    scope.spawn(value_after, 1h, 0);
  });
  CHECK(dump.starts_with("loop 0 (simulated) has 4 tasks\n- a task waits for its children at "));
  CHECK_SAYS(dump, "\n  - a task waits for an item from a channel at " + PLACE(receive_line));
  CHECK_SAYS(dump, ", spawned at " + PLACE(spawn_line) + "\n");
  CHECK_SAYS(dump, "sleep at ");
  CHECK(count_of(dump, "a task is running") == 1);
}

TEST_CASE("a dump shows the tasks that have not started, and the one that has just begun to") {
  for (const auto seed : {std::optional<std::uint64_t>(), std::optional<std::uint64_t>(7)}) {
    std::string dump;
    leat::simulate({.seed = seed}, [&] {
      return leat::with_scope([&](leat::Scope& scope) {
        for (int task = 0; task < 5; ++task) {
          scope.spawn([&] {
            if (dump.empty()) dump = leat::dump_tasks();
          });
        }
      });
    });
    CHECK_SAYS(dump, "\n  - a task is running");
    CHECK_SAYS(dump, "\n  - each of 4 tasks waits for its turn, spawned at ");
  }
}

SIMULATED_TEST("a dump shows where a generator waits, and a join, and a body that is held back") {
  static const leat::TaskLocal<int> number;
  const int sleep_line = __LINE__ + 2;
  const auto generate = []() -> leat::Generator<int> {
    co_await leat::sleep(1h);
    co_yield 1;
  };
  const auto read = [&]() -> leat::Task<> { (void)co_await generate().next(); };
  const auto join = [&](leat::Scope& scope) -> leat::Task<> {
    scope.spawn([&] { return number.with(7, read); });
    co_await scope.join();
  };
  const auto cancel = [](leat::Scope& scope) -> leat::Task<> {
    scope.spawn([] { return leat::shield(leat::sleep(1s)); });
    co_await leat::yield();
    scope.cancel();
    co_await forever();
  };
  const std::string dump = co_await dump_after([&](leat::Scope& scope) {
    scope.spawn([&] { return leat::when_all(leat::with_scope(join), leat::with_scope(cancel)); });
  });
  CHECK_SAYS(dump, "waits for the end of a sleep at " + PLACE(sleep_line));
  CHECK_SAYS(dump, "waits for the tasks of its scope at " + PLACE(sleep_line + 6));
  CHECK_SAYS(dump, "waits for the other tasks of its cancelled scope to end");
}

SIMULATED_TEST("a dump names a broadcast and a shared mutex") {
  leat::Broadcast<int> news(1);
  auto subscriber = news.subscribe();
  leat::SharedMutex mutex;
  const auto held = mutex.try_lock();
  const std::string dump = co_await dump_after([&](leat::Scope& scope) {
    scope.spawn([&]() -> leat::Task<> { co_await subscriber.receive(); });
    scope.spawn([&]() -> leat::Task<> { const auto guard = co_await mutex.lock_shared(); });
  });
  CHECK_SAYS(dump, "waits for an item from a broadcast at " __FILE__);
  CHECK_SAYS(dump, "waits for a shared mutex at " __FILE__);
}

SIMULATED_TEST("a dump names the stage that a task works for or waits on, and keeps it text") {
  leat::Stage<int> stage({.name = "st\nore", .capacity = 1, .min_workers = 3, .max_workers = 3},
                         [](int) -> leat::Task<> { co_await forever(); });
  leat::Supervisor supervisor(stage);
  const auto flood = [&]() -> leat::Task<> {
    while (true) co_await stage.inject(0);
  };
  const CapturedLog log;
  const std::string dump = co_await dump_after(
      [&](leat::Scope& scope) { scope.spawn([&] { return supervisor.run(flood); }); });
  CHECK_SAYS(dump, R"(each of 3 tasks of stage 'st\nore' waits for an endless sleep at )" __FILE__);
  CHECK_SAYS(dump, R"(waits for room in stage 'st\nore')");
}

SIMULATED_TEST("tasks that are alike share a line, and the odd one among them has its own") {
  leat::Channel<int> channel(1);
  const std::string dump = co_await dump_after([&](leat::Scope& scope) {
    for (int count = 0; count < 20'000; ++count) {
      scope.spawn(receive_from, std::ref(channel));
      if (count == 15'000) scope.spawn(value_after, 1h, 0);
    }
  });
  CHECK_SAYS(dump, "each of 20000 tasks waits for an item from a channel");
  CHECK_SAYS(dump, "value_after");
  CHECK(count_of(dump, "\n") == 5);
}

SIMULATED_TEST("a chain 100,000 deep gives a short dump, which still shows its end") {
  leat::Event bottom;
  const std::string dump = co_await dump_after(
      [&](leat::Scope& scope) { scope.spawn(nest, 100'000, std::ref(bottom)); });
  CHECK(bottom.is_set());
  CHECK(count_of(dump, "\n") < 25);
  CHECK_SAYS(dump, "down to level 100002");
  CHECK_SAYS(dump, "- a task waits for an endless sleep");
}

SIMULATED_TEST("a dump is bounded however many kinds of task there are") {
  const std::string dump = co_await dump_after([&](leat::Scope& scope) {
    for (int count = 0; count < 400; ++count) {
      scope.spawn([count]() -> leat::Task<> {
        leat::Stage<int> stage({.name = std::to_string(count)}, [](int) {});
        leat::Supervisor supervisor(stage);
        co_await supervisor.run(forever());
      });
    }
  });
  CHECK(count_of(dump, "\n") < 310);
  CHECK_SAYS(dump, "of other kinds\n");
}

TEST_CASE("a plain thread's dump has every loop of every runtime") {
  CHECK(leat::dump_tasks() == "no loop is running\n");
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  leat::Runtime first({.threads = 2});
  const leat::Runtime second;
  const auto accept = [&]() -> leat::Task<> { co_await listener.accept(); };
  const auto accepted = first.submit([&] { return leat::on_loop(1, accept); });

  std::string dump;
  block_until([&] { return count_of(dump = leat::dump_tasks(), "waits for a connection") > 0; });
  CHECK_SAYS(dump.substr(dump.find("\nloop 1 has ")), "waits for a connection at " __FILE__);
  CHECK_SAYS(dump, "\nloop 0 of runtime 1 has ");
}

TEST_CASE("a dump says which loop a task was sent to, and that none has taken another yet") {
  std::latch taken(1);
  std::latch dumped(1);
  std::string dump;
  const auto body = [&](leat::Scope& scope) {
    scope.spawn_on(1, [&] {
      taken.count_down();
      dumped.wait();
    });
    taken.wait();
    scope.spawn_anywhere([] {});
    dump = leat::dump_tasks();
    dumped.count_down();
  };
  leat::run({.threads = 2, .stall_threshold = 0s}, [&] { return leat::with_scope(body); });
  CHECK_SAYS(dump, "- a task was sent to loop 1, spawned at ");
  CHECK_SAYS(dump, "- a task waits for a free loop, spawned at ");
}

LOOPS_TEST(3, "loops that dump at once answer each other") {
  std::latch together(3);
  const std::vector<std::string> dumps = co_await leat::on_each_loop([&] {
    together.arrive_and_wait();
    return leat::dump_tasks();
  });
  for (const std::string& dump : dumps) {
    for (const char* name : {"loop 0 has ", "loop 1 has ", "loop 2 has "}) CHECK_SAYS(dump, name);
  }
}

TEST_CASE("a dump names the task that holds a stuck loop, and still shows the other loops") {
  std::atomic<bool> stuck = false;
  std::string dump;
  const auto look = [&] {
    block_until([&] { return stuck.load(); });
    dump = leat::dump_tasks();
    stuck = false;
  };
  const auto hang = [&] {
    stuck = true;
    block_until([&] { return !stuck; });
  };
  const int hang_line = __LINE__ + 4;
  leat::run({.threads = 2, .stall_threshold = 0s}, [&] {
    return leat::with_scope([&](leat::Scope& scope) {
      scope.spawn_on(1, look);
      scope.spawn(hang);
    });
  });
  CHECK(dump.starts_with("loop 0 does not respond: it is held by a task"));
  CHECK_SAYS(dump, ", spawned at " + PLACE(hang_line) + "\nloop 1 has 1 task\n- a task is running");
}

LOOPS_TEST(2, "a dump is safe while tasks start, travel, wake and end") {
  std::atomic<int> dumps = 0;
  const std::jthread dumper([&] {
    while (dumps < 50) dumps += leat::dump_tasks().starts_with("loop 0") ? 1 : 1000;
  });
  while (dumps < 50) {
    leat::Channel<int> channel(0);
    co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
      for (int count = 0; count < 10; ++count)
        scope.spawn_anywhere(receive_from, std::ref(channel));
      for (int count = 0; count < 10; ++count) co_await channel.send(1);
    });
  }
  CHECK(dumps == 50);
}

LOOPS_TEST(1, "a thread may destroy what a task waits for, and its name, during a dump") {
  std::string name = "a doomed semaphore";
  std::optional<leat::Semaphore> semaphore(std::in_place, 0, name);
  std::string dump;
  co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    scope.spawn([&] { return leat::attempt(semaphore->acquire()); });
    // These keep the dump busy, after it has looked at the first.
    for (int count = 0; count < 50'000; ++count) scope.spawn(forever);
    co_await leat::yield();
    const std::jthread destroyer([&] {
      std::this_thread::sleep_for(20ms);
      semaphore.reset();
      std::fill(name.begin(), name.end(), '?');
    });
    dump = leat::dump_tasks();
    scope.cancel();
  });
  CHECK_SAYS(dump, "each of 50000 tasks");
  CHECK_MESSAGE(count_of(dump, "??") == 0, dump);
}

TEST_CASE("leat's own functions are told from the user's, as either compiler writes them") {
  for (const char* own : {"Task<Result<>> leat::detail::Server::serve(ServeOptions)",
                          "Task<> leat::detail::(anonymous namespace)::work(Worker &)",
                          "leat::Task<T> leat::detail::run_on_loop(std::size_t, B) [with T = int]",
                          "Task<std::function<void ()>> leat::f()", "leat::f()::<lambda()>"}) {
    CHECK_MESSAGE(leat::detail::is_leats_own(own), own);
  }
  for (const char* users :
       {"leat::Task<> (anonymous namespace)::f()", "leat::Task<> {anonymous}::f(leat::Scope&)",
        "leat::Task<std::pair<int, leat::Buffer>> app::f()", "main()::<lambda(leat::Scope&)>"}) {
    CHECK_MESSAGE(!leat::detail::is_leats_own(users), users);
  }
}
