// Pipes, the standard streams, descriptors that others own, and signals.

#include <fcntl.h>
#include <termios.h>

#include <future>
#include <thread>

#include "support/backend_process.hpp"

using namespace leat;
using namespace support;

namespace {

/// What is written to `in` can be read from `out`. Both block, as inherited descriptors do.
struct Passage {
  PipeStream out;
  PipeStream in;
};

Passage pipe_passage() {
  Pipe ends = leat::pipe();
  return {std::move(ends.read_end), std::move(ends.write_end)};
}

Passage socket_passage() {
  std::array<int, 2> fds{};
  REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, fds.data()) == 0);
  return {PipeStream::adopt(fds[0]), PipeStream::adopt(fds[1])};
}

Passage terminal_passage() {
  const int master = posix_openpt(O_RDWR | O_NOCTTY);
  REQUIRE(unlockpt(master) == 0);
  const int slave = open(ptsname(master), O_RDWR | O_NOCTTY);
  termios mode{};
  cfmakeraw(&mode);
  REQUIRE(tcsetattr(slave, TCSANOW, &mode) == 0);
  return {PipeStream::adopt(slave), PipeStream::adopt(master)};
}

bool blocks(const PipeStream& stream) {
  return (fcntl(stream.native_handle(), F_GETFL) & O_NONBLOCK) == 0;
}

Task<> write_standard_output(std::string_view bytes) {
  PipeStream out = standard_output();
  co_await out.write(bytes);
}

bool is_blocked(int number) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, number) == 1;
}

bool has_default_action(int number) {
  struct sigaction action{};
  sigaction(number, nullptr, &action);
  return action.sa_handler == SIG_DFL;
}

}  // namespace

TEST_CASE("the standard streams carry the same bytes over a pipe, a socket and a terminal") {
  const std::string bytes = patterned(300'000);
  for (const auto make : {pipe_passage, socket_passage, terminal_passage}) {
    const Passage passage = make();
    const std::string got = run([&]() -> Task<std::string> {
      const Redirect input(STDIN_FILENO, passage.out.native_handle());
      const Redirect output(STDOUT_FILENO, passage.in.native_handle());
      Reader in(standard_input());
      const auto silence = co_await timeout(1ms, in.fill());
      if (!silence.timed_out()) co_return "no silence";
      auto both = co_await when_all(in.read_exactly(bytes.size()), write_standard_output(bytes));
      co_return std::get<0>(both);
    });
    CHECK((got == bytes));
    CHECK(blocks(passage.in));
    CHECK(blocks(passage.out));
  }
}

TEST_CASE("the standard streams may be files, or /dev/null") {
  const ScratchDirectory directory;
  const std::string bytes = patterned(300'000);
  for (const std::string& path : {directory / "f", std::string("/dev/null")}) {
    const File out = File::adopt(open(path.c_str(), O_WRONLY | O_CREAT, 0600));
    const File in = File::adopt(open(path.c_str(), O_RDONLY));
    const std::string got = run([&]() -> Task<std::string> {
      const Redirect input(STDIN_FILENO, in.native_handle());
      const Redirect output(STDOUT_FILENO, out.native_handle());
      co_await write_standard_output(bytes);
      co_await write_standard_output("end");
      PipeStream stream = standard_input();
      co_return co_await read_to_end(stream);
    });
    CHECK((got == (path == "/dev/null" ? "" : bytes + "end")));
  }
}

TEST_CASE("a timed-out read of a silent standard input ends with run, and takes no later bytes") {
  for (const auto make : {pipe_passage, terminal_passage}) {
    const Passage passage = make();
    const Redirect input(STDIN_FILENO, passage.out.native_handle());
    run([]() -> Task<> {
      PipeStream in = standard_input();
      const auto silence = co_await timeout(1ms, read_some(in));
      CHECK(silence.timed_out());
    });
    char byte = 0;
    CHECK(write(passage.in.native_handle(), "x", 1) == 1);
    CHECK(read(STDIN_FILENO, &byte, 1) == 1);
  }
}

IO_TEST("a write to a pipe whose reader goes away fails, and SIGPIPE is left as it was") {
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  Pipe ends = leat::pipe();
  const auto outcomes =
      co_await when_all(attempt(ends.write_end.write(flood())), [&] { ends.read_end.close(); });
  CHECK(std::get<0>(outcomes).error() == std::errc::broken_pipe);
  CHECK(has_default_action(SIGPIPE));
  CHECK(!is_blocked(SIGPIPE));
  std::signal(SIGPIPE, before);
}

IO_TEST("a watch reports readiness for as long as it lasts, to every watcher") {
  Pipe ends = leat::pipe();
  FdWatch first(ends.read_end.native_handle());
  FdWatch second(ends.read_end.native_handle());
  FdWatch out(ends.write_end.native_handle());
  co_await out.writable();
  co_await when_all(first.readable(), second.readable(), ends.write_end.write("x"));
  co_await first.readable();
  co_await read_some(ends.read_end);
  const auto drained = co_await timeout(1ms, first.readable());
  CHECK(drained.timed_out());
}

IO_TEST("once a watch is destroyed, its number may be closed and reused at once") {
  for (int round = 0; round < 20; ++round) {
    Pipe old_ends = leat::pipe();
    const int number = old_ends.read_end.native_handle();
    std::optional<FdWatch> watch(std::in_place, number);
    Pipe ends;
    const auto replace = [&]() -> Task<> {
      if (round % 2 == 0) co_await sleep(100us);
      watch.reset();
      old_ends.read_end.close();
      ends = leat::pipe();
      REQUIRE(ends.read_end.native_handle() == number);
      FdWatch fresh(number);
      co_await when_all(fresh.readable(), ends.write_end.write("x"));
    };
    const auto outcomes = co_await when_all(attempt(watch->readable()), replace);
    CHECK(std::get<0>(outcomes).error() == Errc::closed);
  }
}

TEST_CASE("with a plain thread started first, two tasks both get SIGTERM, and no mask is changed") {
  const auto before = std::signal(SIGTERM, SIG_DFL);
  std::promise<void> listening;
  const std::jthread earlier([&] {
    listening.get_future().wait();
    raise(SIGTERM);
  });
  const auto got = run([&] {
    return when_all(leat::signal(SIGINT, SIGTERM), leat::signal(SIGTERM), [&] {
      listening.set_value();
      return is_blocked(SIGTERM);
    });
  });
  CHECK(got == std::tuple(SIGTERM, SIGTERM, false));
  CHECK(has_default_action(SIGTERM));
  std::signal(SIGTERM, before);
}

IO_TEST("Signals keeps what arrives between waits, even behind a flood of another") {
  Signals signals(SIGUSR1, SIGUSR2);
  const auto silence = co_await timeout(1ms, signals.next());
  CHECK(silence.timed_out());
  for (int count = 0; count < 1000; ++count) raise(SIGUSR1);
  raise(SIGUSR2);
  int number = co_await signals.next();
  CHECK(number == SIGUSR1);
  while (number != SIGUSR2) number = co_await signals.next();
}

TEST_CASE("a signal that cannot be caught is an error, and nothing is left listening") {
  CHECK(error_of([] { Signals(SIGUSR1, SIGKILL); }) == std::errc::invalid_argument);
  CHECK(error_of([] { Signals(1000); }) == std::errc::invalid_argument);
  CHECK(has_default_action(SIGUSR1));
}
