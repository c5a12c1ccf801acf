#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <mutex>

#include "helpers.hpp"

namespace {

const leat::RunOptions watchful{.stall_threshold = 20ms};

/// Takes the log's messages, which come from the watchdog's thread, for its own lifetime.
class Warnings {
 public:
  Warnings() = default;
  Warnings(const Warnings&) = delete;
  Warnings& operator=(const Warnings&) = delete;
  ~Warnings() { leat::log::set_sink(std::move(sink_before_)); }

  [[nodiscard]] std::string text() const {
    const std::lock_guard guard(mutex_);
    return text_;
  }
  [[nodiscard]] bool say(std::string_view part) const { return count_of(text(), part) > 0; }
  void block_until_said(std::string_view part) const {
    block_until([&] { return say(part); });
  }

 private:
  mutable std::mutex mutex_;
  std::string text_;
  leat::log::Sink sink_before_ = leat::log::set_sink([this](auto, std::string_view message) {
    const std::lock_guard guard(mutex_);
    text_ += fmt::format("{}\n", message);
  });
};

leat::Task<> block_at_once(const Warnings& warnings) {
  warnings.block_until_said("block_at_once");
  co_return;
}

constexpr int yield_line = __LINE__ + 2;
leat::Task<> compute_later(const Warnings& warnings) {
  co_await leat::yield();
  const Stopwatch stopwatch;
  while (!warnings.say("compute_later") && stopwatch.elapsed() < 20s) {
    for (std::atomic<int> count = 0; count < 100'000;) ++count;
  }
}

constexpr int sleep_line = __LINE__ + 3;
leat::Task<> block_often(const Warnings& warnings) {
  for (int count = 0; count < 5; ++count) {
    co_await leat::sleep(1ms);
    warnings.block_until_said("block_often");
    std::this_thread::sleep_for(20ms);
  }
}

/// How often the watchdog's thread has gone to sleep, as /proc words it. Empty if there is none.
std::string watchdogs_sleeps() {
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(thread.path() / "status");
    std::string line;
    if (!std::getline(status, line) || !line.ends_with("leat-watchdog")) continue;
    while (std::getline(status, line) && !line.starts_with("voluntary_ctxt_switches")) {
    }
    return line;
  }
  return {};
}

}  // namespace

TEST_CASE("by default, a task that blocks its loop is named while it does") {
  const Warnings warnings;
  leat::run(block_at_once, std::cref(warnings));
  CHECK(warnings.text().starts_with("stall: loop 0 has been held for over "));
  CHECK_SAYS(warnings.text(), " ms by the main task after " __FILE__);
  CHECK_SAYS(warnings.text(), "a call that blocks");
}

TEST_CASE("a task that computes is named by its loop, its last await and its spawn") {
  const Warnings warnings;
  const int spawn_line = __LINE__ + 2;
  leat::run({.threads = 2, .stall_threshold = 20ms}, [&] {
    return leat::with_scope([&](auto& on) { on.spawn_on(1, compute_later, std::cref(warnings)); });
  });
  CHECK_SAYS(warnings.text(), "stall: loop 1 ");
  CHECK_SAYS(warnings.text(), "by a task after " + PLACE(yield_line));
  CHECK_SAYS(warnings.text(), "spawned at " + PLACE(spawn_line) + "; it computes");
}

TEST_CASE("a connection's handler is named, and not the server that calls it") {
  const Warnings warnings;
  leat::run(watchful, [&]() -> leat::Task<> {
    auto listener = leat::TcpListener::bind("127.0.0.1:0");
    const leat::TcpStream client = co_await leat::TcpStream::connect(listener.address());
    co_await listener.serve([&](leat::TcpStream) -> leat::Task<> {
      co_await leat::shield(block_at_once(warnings));
      listener.shutdown(0s);
    });
  });
  CHECK_SAYS(warnings.text(), "block_at_once");
}

TEST_CASE("a stage whose handler blocks is named, whatever kind the handler is") {
  const Warnings warnings;
  leat::run(watchful, [&]() -> leat::Task<> {
    leat::Stage<int> plain({.name = "plain"}, [&](int) { warnings.block_until_said("'plain'"); });
    leat::Stage<int> waits({.name = "waits"}, [&](int) { return block_at_once(warnings); });
    leat::Supervisor supervisor(plain, waits);
    co_await supervisor.run([&]() -> leat::Task<> {
      co_await plain.inject(1);
      co_await waits.call(1);
    });
  });
  CHECK_SAYS(warnings.text(), "by a task of stage 'plain'");
  CHECK_SAYS(warnings.text(), "by a task of stage 'waits' after " __FILE__);
}

TEST_CASE("a task that stalls again and again is named once, and hides no other") {
  const Warnings warnings;
  leat::run({.stall_threshold = 4ms}, [&]() -> leat::Task<> {
    co_await block_often(warnings);
    co_await leat::sleep(1ms);
    co_await block_at_once(warnings);
  });
  CHECK_MESSAGE(count_of(warnings.text(), PLACE(sleep_line) + " ") == 1, warnings.text());
  CHECK_SAYS(warnings.text(), "block_at_once");
}

TEST_CASE("there is no warning and no thread when it is turned off, or under simulate") {
  const Warnings warnings;
  const auto block = [] {
    std::this_thread::sleep_for(400ms);
    CHECK(watchdogs_sleeps().empty());
  };
  leat::run({.stall_threshold = 0s}, block);
  leat::simulate(block);
  CHECK(warnings.text() == "");
}

TEST_CASE("waiting, and work that awaits, are no stall") {
  const Warnings warnings;
  leat::run({.stall_threshold = 100ms}, []() -> leat::Task<> {
    co_await leat::blocking([] { std::this_thread::sleep_for(200ms); });
    for (const Stopwatch stopwatch; stopwatch.elapsed() < 200ms;) co_await leat::yield();
  });
  CHECK(warnings.text() == "");
}

TEST_CASE("the time for which the process was stopped is no stall") {
  const pid_t child = fork();
  if (child == 0) {
    const Warnings warnings;
    leat::run({.stall_threshold = 200ms}, [] {
      std::this_thread::sleep_for(60ms);
      std::raise(SIGSTOP);
      std::this_thread::sleep_for(10ms);
    });
    _exit(warnings.text().empty() ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, WUNTRACED) == child);
  std::this_thread::sleep_for(400ms);
  kill(child, SIGCONT);
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
}

TEST_CASE("the watchdog sleeps while the loops are idle, and wakes with them") {
  const Warnings warnings;
  leat::Runtime runtime({.threads = 2, .stall_threshold = 4ms});
  bool slept_through = false;
  block_until([&] {
    const std::string before = watchdogs_sleeps();
    std::this_thread::sleep_for(100ms);
    return slept_through = !before.empty() && watchdogs_sleeps() == before;
  });
  CHECK(slept_through);
  runtime.submit(block_at_once, std::cref(warnings)).get();
  CHECK_SAYS(warnings.text(), "block_at_once");
}

// Run in a process of its own, where no sink has ever been set.
TEST_CASE("a stall goes to standard error, or to a sink that is set later and has a descriptor" *
          doctest::test_suite("no sink")) {
  const int errors = memfd_create("errors", 0);
  const int errors_before = dup(STDERR_FILENO);
  dup2(errors, STDERR_FILENO);
  const auto says = [](int file, std::string_view part) {
    std::string text(4096, '\0');
    return pread(file, text.data(), text.size(), 0) > 0 && count_of(text, part) > 0;
  };
  leat::run(watchful, [&]() -> leat::Task<> {
    block_until([&] { return says(errors, "stall: loop 0"); });
    CHECK(says(errors, "stall: loop 0"));

    const int file = memfd_create("sink", 0);
    leat::log::set_sink([file](auto, std::string_view message) {
      CHECK(write(file, message.data(), message.size()) > 0);
    });
    co_await leat::sleep(1ms);
    block_until([&] { return says(file, "stall: loop 0"); });
    CHECK(says(file, "stall: loop 0"));
    leat::log::set_sink({});
    close(file);
  });
  dup2(errors_before, STDERR_FILENO);
  close(errors_before);
  close(errors);
}
