// How a process ends: under `run_main`, and as the fork of one that listens for signals.

#include <thread>

#include <leat/stages.hpp>

#include "support/backend_process.hpp"
#include "support/child.hpp"

using namespace leat;
using namespace support;

namespace {

Task<> announce_and_wait() {
  Child::say("waiting");
  co_await forever();
}

Task<> wait_then_clean_up() {
  co_await finally(announce_and_wait(), []() -> Task<> {
    co_await sleep(1ms);
    std::puts("cleaned up");
  });
}

Task<> print_for_ever() {
  PipeStream out = standard_output();
  Stage<int> print({.name = "print", .max_workers = 1},
                   [&](int) -> Task<> { co_await out.write("line\n"); });
  Supervisor supervisor(print);
  co_await supervisor.run([&]() -> Task<> {
    while (true) co_await print.inject(0);
  });
}

/// True if SIGTERM ends a fork of this process.
bool terminate_a_fork() {
  const pid_t pid = fork();
  if (pid == 0) {
    std::this_thread::sleep_for(10s);
    _exit(0);
  }
  kill(pid, SIGTERM);
  int status = 0;
  waitpid(pid, &status, 0);
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM;
}

}  // namespace

TEST_CASE("run_main takes options and arguments, and gives the exit status") {
  CHECK(run_main([]() -> Task<> { co_await yield(); }) == 0);
  CHECK(run_main(value_after, 1ms, 7) == 7);
  CHECK(run_main({.threads = 2}, [] { return static_cast<int>(loop_count()); }) == 2);
}

TEST_CASE("run_main turns an exception into one line and status 1") {
  const std::string name = program_invocation_short_name;
  Child thrower([] { return run_main(throw_after, 1ms, "two\nlines"); });
  CHECK(thrower.errors() == name + ": two\\nlines\n");
  CHECK(thrower.wait() == 1);

  Child unstarted([] { return run_main({.threads = 0}, [] {}); });
  CHECK(unstarted.errors().starts_with(name + ": threads is 0"));
  CHECK(unstarted.wait() == 1);
}

TEST_CASE("under run_main, nothing takes the place of a standard output that is closed") {
  Child child([] {
    close(STDOUT_FILENO);
    return run_main([]() -> Task<> {
      PipeStream out = standard_output();
      co_await out.write("line\n");
    });
  });
  CHECK(child.errors().find("Bad file descriptor") != std::string::npos);
  CHECK(child.wait() == 1);
}

TEST_CASE("run_main ends quietly when standard output has lost its reader") {
  Child child([] { return run_main(print_for_ever); });
  CHECK(child.line() == "line");
  child.close_output();
  CHECK(child.errors() == "");
  CHECK(child.wait() == 0);
}

TEST_CASE("a program that goes on without the reader of its output loses no log line") {
  Child child([] {
    return run_main([]() -> Task<int> {
      PipeStream out = standard_output();
      Result<> written;
      while (written) written = co_await attempt(out.write("line\n"));
      log::error("going on");
      co_return 3;
    });
  });
  child.close_output();
  CHECK(child.errors() == "leat: error: going on\n");
  CHECK(child.wait() == 3);
}

TEST_CASE("run_main reports another pipe that has lost its reader") {
  Child child([] {
    return run_main([]() -> Task<> {
      PipeStream out = leat::pipe().write_end;
      co_await out.write("line\n");
    });
  });
  CHECK(mentions(child.errors(), "Broken pipe"));
  CHECK(child.wait() == 1);
}

TEST_CASE("a signal that nobody awaits cancels the task, and the process then dies by it") {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    Child child([] { return run_main(wait_then_clean_up); });
    CHECK(child.line() == "waiting");
    child.kill(number);
    CHECK(child.line() == "cleaned up");
    CHECK(child.errors() == "");
    CHECK(child.wait() == -number);
  }
}

TEST_CASE("a second signal ends the process at once, even if its loop is stuck") {
  Child child([] {
    return run_main([] {
      return finally(announce_and_wait(), [] {
        Child::say("stuck");
        while (true) std::this_thread::sleep_for(1ms);
      });
    });
  });
  CHECK(child.line() == "waiting");
  child.kill(SIGINT);
  CHECK(child.line() == "stuck");
  child.kill(SIGINT);
  CHECK(child.wait() == -SIGINT);
}

TEST_CASE("run_main leaves a signal alone while it is awaited, and if it is ignored") {
  Child child([] {
    std::signal(SIGHUP, SIG_IGN);
    return run_main([]() -> Task<> {
      Task<int> stop = leat::signal(SIGTERM);
      Child::say("listening");
      co_await std::move(stop);
      co_await sleep(1ms);
      co_await wait_then_clean_up();
    });
  });
  CHECK(child.line() == "listening");
  child.kill(SIGHUP);
  child.kill(SIGTERM);
  CHECK(child.line() == "waiting");
  child.kill(SIGTERM);
  CHECK(child.line() == "cleaned up");
  CHECK(child.wait() == -SIGTERM);
}

TEST_CASE("the fork of a process that listens for SIGTERM is ended by it") {
  Child listener([] {
    Signals signals(SIGTERM);
    if (!terminate_a_fork()) return 1;
    raise(SIGTERM);
    return run([&] { return signals.next(); });
  });
  CHECK(listener.wait() == SIGTERM);
}

// In the fork of a process with threads, TSan runs no signal handler and lets no thread start.

TEST_CASE("the fork of a process in run_main is ended by SIGTERM" *
          doctest::skip(thread_sanitizer)) {
  Child program([] { return run_main([] { return terminate_a_fork() ? 0 : 1; }); });
  CHECK(program.wait() == 0);
}

TEST_CASE("the fork of a process that listens for a signal can listen for it too" *
          doctest::skip(thread_sanitizer)) {
  Child parent([] {
    Runtime runtime;
    Signals signals(SIGTERM);
    auto heard = runtime.submit([&] { return signals.next(); });
    const pid_t pid = fork();
    if (pid == 0) {
      Task<int> stop = leat::signal(SIGTERM);
      raise(SIGTERM);
      _exit(run([&] { return std::move(stop); }) == SIGTERM ? 0 : 1);
    }
    int status = 0;
    waitpid(pid, &status, 0);
    return status;
  });
  CHECK(parent.wait() == 0);
}
