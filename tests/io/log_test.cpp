// The log's default sink, with readers that are slow, stuck or gone.

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <list>

#include "support/backend_process.hpp"
#include "support/child.hpp"

using namespace leat;
using namespace support;

namespace {

/// More than a pipe holds, and less than the backlog does.
constexpr int many_lines = 5000;

void log_numbers(int count) {
  for (int number = 0; number < count; ++number) log::error("{:050}", number);
  Child::say("logged");
}

std::string numbered_lines(int count) {
  std::string text;
  for (int number = 0; number < count; ++number) {
    text += fmt::format("leat: error: {:050}\n", number);
  }
  return text;
}

void run_unwatched(const std::function<void()>& body) {
  run({.stall_threshold = 0s}, body);
}

}  // namespace

TEST_CASE("logging to a pipe that has no reader raises no SIGPIPE, and keeps errno") {
  Child child([] {
    Pipe ends = leat::pipe();
    dup2(ends.write_end.native_handle(), STDERR_FILENO);
    ends.read_end.close();
    return run([] {
      errno = EDOM;
      log::error("nobody hears this");
      return errno == EDOM ? 0 : 1;
    });
  });
  CHECK(child.wait() == 0);
}

TEST_CASE("a reader that leaves while lines wait does no harm") {
  Child child([] { return run_unwatched([] { log_numbers(many_lines); }), 0; });
  CHECK(child.line() == "logged");
  child.close_errors();
  CHECK(child.wait() == 0);
}

TEST_CASE("a full pipe, socket or terminal holds up neither the loop nor the exit") {
  const ScratchDirectory directory;
  const std::function<int()> stuck_outputs[] = {[] { return STDERR_FILENO; },
                                                [&] {
                                                  mkfifo((directory / "fifo").c_str(), 0600);
                                                  return open((directory / "fifo").c_str(), O_RDWR);
                                                },
                                                [] {
                                                  std::array<int, 2> fds{};
                                                  socketpair(AF_UNIX, SOCK_STREAM, 0, fds.data());
                                                  return fds[0];
                                                },
                                                [] {
                                                  const int master =
                                                      posix_openpt(O_RDWR | O_NOCTTY);
                                                  unlockpt(master);
                                                  return open(ptsname(master), O_RDWR | O_NOCTTY);
                                                }};
  std::list<Child> children;
  for (const auto& open_output : stuck_outputs) {
    children.emplace_back([&] {
      if (dup2(open_output(), STDERR_FILENO) < 0) return 1;
      run_unwatched([] { log_numbers(many_lines); });
      return fcntl(STDERR_FILENO, F_GETFL) & O_NONBLOCK ? 2 : 0;
    });
  }
  for (Child& child : children) {
    CHECK(child.line() == "logged");
    CHECK(child.wait() == 0);
  }
}

TEST_CASE("lines that wait come out in order when run returns, at exit and in terminate") {
  const std::function<void()> programs[] = {
      [] { run_unwatched([] { log_numbers(many_lines); }); },
      [] { run_unwatched([] { log_numbers(many_lines), std::exit(0); }); },
      [] { run_unwatched([] { log_numbers(many_lines), std::quick_exit(0); }); },
      [] { run_unwatched([] { log_numbers(many_lines), std::terminate(); }); }};
  for (const auto& program : programs) {
    const Child child([&] { return program(), 0; });
    CHECK(child.line() == "logged");
    CHECK(child.errors().starts_with(numbered_lines(many_lines)));
  }
}

TEST_CASE("a line that standard error has room for is out before a crash") {
  const Child child([] { return run([] { return log_numbers(1), raise(SIGKILL); }); });
  CHECK(child.errors() == numbered_lines(1));
}

TEST_CASE("past the bound, lines are dropped whole and counted") {
  constexpr int count = 30'000;
  const Child child([] { return run_unwatched([] { log_numbers(count); }), 0; });
  CHECK(child.line() == "logged");
  const std::string errors = child.errors();
  const std::size_t kept_bytes = errors.find("leat: warning: ");
  REQUIRE(kept_bytes < (std::size_t{3} << 19));
  const int kept = static_cast<int>(kept_bytes / numbered_lines(1).size());
  CHECK(kept > many_lines);
  CHECK(errors.starts_with(numbered_lines(kept)));
  CHECK(errors.substr(kept_bytes) ==
        fmt::format("leat: warning: {} log lines were dropped, since standard error was full\n",
                    count - kept));
}

TEST_CASE("a forked child does not repeat the lines that wait in its parent") {
  Child parent([] {
    log_numbers(many_lines);
    Child child([] { return log::error("the child's own"), log::flush(), 0; });
    Child::say(child.errors());
    return 0;
  });
  CHECK(parent.line() == "logged");
  CHECK(parent.line() == "leat: error: the child's own");
}
