#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "helpers.hpp"

namespace {

/// Runs `body` on two loops in a child process. Gives its standard error if it aborted.
std::string last_words(leat::Task<> (*body)()) {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(SIGABRT, SIG_DFL);
    alarm(20);
    dup2(ends[1], STDERR_FILENO);
    leat::run({.threads = 2, .stall_threshold = 0s}, body);
    _exit(EXIT_SUCCESS);
  }
  close(ends[1]);
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  std::string text(1 << 16, '\0');
  text.resize(static_cast<std::size_t>(read(ends[0], text.data(), text.size())));
  close(ends[0]);
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT ? text : "it did not abort";
}

void check_refused(std::string_view what, leat::Task<> (*body)()) {
  const std::string text = last_words(body);
  CHECK_SAYS(text, what);
  CHECK_SAYS(text, "wrong loop: it is in use on loop 0, and the call came from loop 1");
}

template <class Op, class F>
leat::Task<> meddle_during(Op wait, F meddle) {
  co_await leat::when_any(std::move(wait), leat::on_loop(1, meddle));
}

leat::TcpListener any_listener() {
  return leat::TcpListener::bind("127.0.0.1:0");
}

}  // namespace

TEST_CASE("moving a deadline that another loop waits on is an assertion") {
  check_refused("leat::Deadline", []() -> leat::Task<> {
    leat::Deadline deadline(1h);
    co_await meddle_during(leat::sleep_until(deadline), [&] { deadline.reset(1s); });
  });
}

TEST_CASE("using a descriptor that another loop waits on is an assertion") {
  check_refused("listener", []() -> leat::Task<> {
    auto listener = any_listener();
    co_await meddle_during(listener.accept(), [&] { listener.close(); });
  });
  check_refused("stream", []() -> leat::Task<> {
    auto listener = any_listener();
    leat::TcpStream stream = co_await leat::TcpStream::connect(listener.address());
    co_await meddle_during(stream.receive(), [&]() -> leat::Task<> { co_await stream.write("x"); });
  });
  check_refused("FdWatch", []() -> leat::Task<> {
    const auto listener = any_listener();
    leat::FdWatch watch(listener.native_handle());
    co_await meddle_during(watch.readable(), [&]() -> leat::Task<> { co_await watch.readable(); });
  });
}

TEST_CASE("using a reader or a writer that is at work on another loop is an assertion") {
  check_refused("leat::Reader", []() -> leat::Task<> {
    auto [near, far] = leat::stream_pair();
    leat::Reader reader(near);
    co_await meddle_during(reader.read_line(), [&]() -> leat::Task<> { co_await reader.fill(); });
  });
  check_refused("leat::Writer", []() -> leat::Task<> {
    auto [near, far] = leat::stream_pair(1);
    leat::Writer writer(near);
    co_await writer.write("more than fits");
    co_await far.receive();
    co_await leat::sleep(1ms);
    co_await leat::on_loop(1, [&] { return writer.try_write("x"); });
  });
}

TEST_CASE("the assertion tells a plain thread from a loop") {
  const std::string text = last_words([]() -> leat::Task<> {
    auto listener = any_listener();
    co_await leat::when_any(listener.accept(), leat::blocking([&] { listener.close(); }));
  });
  CHECK_SAYS(text, "the call came from a plain thread");
}

LOOPS_TEST(2, "what is idle may move from loop to loop") {
  auto listener = any_listener();
  leat::Writer writer(co_await leat::TcpStream::connect(listener.address()));
  leat::Reader reader(co_await listener.accept());
  leat::Deadline deadline;
  const auto use_all = [&]() -> leat::Task<std::string> {
    deadline.reset(1h);
    co_await writer.write(fmt::format("{}\n", leat::loop_index()));
    co_await writer.flush();
    const auto line = co_await leat::timeout(deadline, reader.read_line());
    co_return line.value().value();
  };
  std::string lines;
  for (const std::size_t index : {0U, 1U, 0U}) lines += co_await leat::on_loop(index, use_all);
  CHECK(lines == "010");
}
