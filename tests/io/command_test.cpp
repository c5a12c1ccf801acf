// Child processes. Most are small shell scripts, which get their arguments as $0 and $1.

#include <fcntl.h>
#include <sys/stat.h>

#include <fstream>
#include <functional>

#include "support/backend_process.hpp"

using namespace leat;
using namespace support;

namespace {

template <class... Args>
Command script(const char* text, const Args&... arguments) {
  return Command("sh", "-c", text, arguments...);
}

std::string contents_of(const std::string& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  return text;
}

bool is_running(const std::string& id) {
  const std::string status = contents_of("/proc/" + id + "/stat");
  return !status.empty() && !mentions(status, ") Z");
}

bool has_no_child() {
  return waitpid(-1, nullptr, WNOHANG) < 0 && errno == ECHILD;
}

/// Runs `command` until it has printed a line, cancels it, and gives that line.
Task<std::string> cancel_after_a_line(Command command) {
  std::string line;
  Event printed;
  const auto body = [&](Process& child) -> Task<> {
    Reader in(child.output());
    const auto first = co_await in.read_line();
    line = first.value();
    printed.set();
    co_await forever();
  };
  co_await when_any(command.run(body), printed.wait());
  CHECK(has_no_child());
  co_return line;
}

}  // namespace

IO_TEST("a command gives its output and errors, and no shell sees its arguments") {
  const Trace more{"caf\xc3\xa9", ""};
  const std::filesystem::path path("a b");
  const CommandResult result =
      co_await Command("printf", "[%s]", "$HOME; *", path).args(more).run();
  CHECK(result.out == "[$HOME; *][a b][caf\xc3\xa9][]");
  CHECK(result.status == 0);
  const CommandResult both = co_await script("echo out; echo err >&2; cat").run();
  CHECK(both.out == "out\n");
  CHECK(both.err == "err\n");
  CHECK(has_no_child());
}

IO_TEST("a status other than 0 is a failure that quotes the child, unless that is turned off") {
  const Command failing = script("echo part; echo no such table >&2; exit 3");
  std::optional<CommandFailed> failure;
  try {
    co_await failing.run();
  } catch (const CommandFailed& thrown) {
    failure = thrown;
  }
  CHECK(failure.value().code() == Errc::command_failed);
  CHECK(mentions(failure->what(), "sh exited with status 3, saying \"no such table\""));
  CHECK(failure->result().out == "part\n");
  const auto with_body = co_await attempt(failing.run([](Process&) {}));
  CHECK(with_body.message() == failure->what());

  const CommandResult unchecked = co_await script("exit 3").check(false).run();
  CHECK(unchecked.status == 3);
  const CommandResult killed = co_await script("kill -KILL $$").check(false).run();
  CHECK(killed.signal == SIGKILL);
  CHECK(killed.status == 128 + SIGKILL);
  CHECK(has_no_child());
}

IO_TEST("a command that cannot start says why, and leaves nothing behind") {
  co_await Command("true").run();
  const std::ptrdiff_t before = open_descriptors();
  const auto missing = co_await attempt(Command("/no/such/program").run());
  CHECK(missing.error() == std::errc::no_such_file_or_directory);
  CHECK(mentions(missing.message(), "start /no/such/program"));
  const auto homeless = co_await attempt(Command("true").folder("/no/such/folder").run());
  CHECK(mentions(homeless.message(), "in /no/such/folder (there is no such folder)"));
  const File closed;
  const auto no_stream = co_await attempt(Command("true").errors(closed).run());
  CHECK(no_stream.error() == std::errc::bad_file_descriptor);
  CHECK(open_descriptors() == before);
  CHECK(has_no_child());
}

IO_TEST("a script that was saved with CRLF, or has no #! line, is refused with the cause") {
  const ScratchDirectory directory;
  for (const auto& [text, cause] : {std::pair("#!/bin/sh\r\ntrue\r\n", "ends in CRLF"),
                                    std::pair("true\n", "needs a #! line")}) {
    std::ofstream(directory / "script") << text;
    chmod((directory / "script").c_str(), 0700);
    const auto refused = co_await attempt(Command("./script").folder(directory / ".").run());
    CHECK(mentions(refused.message(), cause));
  }
}

IO_TEST("mistakes with a command are refused") {
  CHECK(error_of([] { return Command("echo", std::string("a\0b", 3)); }) == Errc::misuse);
  CHECK(error_of([] { return Command("echo").env("A=B", ""); }) == Errc::misuse);
  CHECK(error_of([] { return Command("echo").input(Stdio::capture); }) == Errc::misuse);
  const auto no_body = co_await attempt(Command("cat").input(Stdio::pipe).run());
  CHECK(no_body.error() == Errc::misuse);
  const auto no_pipe = co_await attempt(Command("cat").run([](Process& child) { child.input(); }));
  CHECK(mentions(no_pipe.message(), ".input(leat::Stdio::pipe)"));
}

SIMULATED_TEST("a simulation starts no process") {
  const auto result = co_await attempt(Command("true").run());
  CHECK(result.error() == Errc::misuse);
}

IO_TEST("a child gets the environment and the folder that it is given") {
  const CommandResult cleared =
      co_await Command("env").clear_env().env("A", "1").env("AB", "2").env("A", "3").run();
  CHECK(cleared.out == "AB=2\nA=3\n");
  const CommandResult inherited = co_await Command("printenv", "PATH").run();
  CHECK(inherited.out == std::getenv("PATH") + std::string("\n"));
  const CommandResult removed =
      co_await Command("printenv", "PATH").remove_env("PATH").check(false).run();
  CHECK(removed.out == "");
  const CommandResult moved = co_await Command("pwd").folder("/proc").run();
  CHECK(moved.out == "/proc\n");
}

TEST_CASE("a child inherits only its three streams, and no blocked or ignored signal") {
  CHECK(holds_in_child([] {
    open("/dev/null", O_RDONLY);
    std::signal(SIGPIPE, SIG_IGN);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
    const auto output_of = [](const Command& command) {
      return run([&] { return command.run(); }).out;
    };
    // The fourth is the folder that `ls` reads.
    return output_of(Command("ls", "/proc/self/fd")) == "0\n1\n2\n3\n" &&
           output_of(Command("grep", "-cE", "^Sig(Blk|Ign):\t0+$", "/proc/self/status")) == "2\n";
  }));
}

TEST_CASE("a child gets the right streams when this process has closed its own") {
  CHECK(holds_in_child([] {
    const CommandResult result = run([] {
      for (const int fd : {0, 1, 2}) close(fd);
      return script("cat; echo err >&2").input_text("in").run();
    });
    return result.out == "in" && result.err == "err\n";
  }));
}

IO_TEST("large input, output and errors flow at once, up to the limit") {
  const std::string bytes = patterned(1'000'000);
  const auto copy =
      script("head -c 200000 /dev/zero >&2; cat").input_text(bytes).max_capture(bytes.size());
  const CommandResult result = co_await copy.run();
  CHECK((result.out == bytes));
  CHECK(result.err.size() == 200'000);
  CHECK(result.weight() == sizeof(CommandResult) + 1'200'000);
  const CommandResult unread = co_await Command("true").input_text(bytes).run();
  CHECK(unread.status == 0);
  const auto endless = co_await attempt(Command("yes").max_capture(100'000).run());
  CHECK(endless.error() == Errc::too_large);
  CHECK(has_no_child());
}

IO_TEST("a child's streams can go to a file, to each other, and to another child") {
  const ScratchDirectory directory;
  const File file = co_await File::open(directory / "log", OpenMode::write);
  co_await script("echo out; echo err >&2").output(file).errors(Stdio::output).run();
  CHECK(contents_of(directory / "log") == "out\nerr\n");
  const CommandResult counted = co_await Command("seq", "100000").run([](Process& child) {
    return Command("wc", "-l").input(child.output()).run();
  });
  CHECK(counted.out == "100000\n");
}

IO_TEST("a body talks to its child, and gives the result") {
  const auto talk = [](Process& child) -> Task<Trace> {
    Generator<std::string> replies = lines(child.output());
    Trace heard;
    for (const std::string& word : Trace{"one\n", "two\n"}) {
      co_await child.input().write(word);
      const auto reply = co_await replies.next();
      heard.push_back(reply.value());
    }
    co_return heard;
  };
  const Trace heard = co_await Command("cat").input(Stdio::pipe).run(talk);
  CHECK(heard == Trace{"one", "two"});
}

IO_TEST("a body may stop reading, ignore the output, or end the child by a signal") {
  const std::string some =
      co_await Command("yes").run([](Process& child) { return read_some(child.output()); });
  CHECK(some.starts_with("y\n"));
  const auto ignored = co_await attempt(script("seq 100000 && exit 7").run([](Process&) {}));
  CHECK(mentions(ignored.message(), "status 7"));
  const int status = co_await Command("sleep", "100").run([](Process& child) {
    CHECK(getpgid(child.id()) == child.id());
    CHECK(error_of([&] { child.signal(1000); }) == std::errc::invalid_argument);
    child.signal(SIGTERM);
    return child.wait();
  });
  CHECK(status == 128 + SIGTERM);
}

IO_TEST("a SIGPIPE is a failure unless the body has stopped reading, whoever held the pipe") {
  const auto borrow = [](Process& child) { return lines(child.output()); };
  const auto take_over = [](Process& child) { return lines(std::move(child.output())); };
  for (const auto lines_of : {+borrow, +take_over}) {
    const auto read_ten = [&](Process& child) -> Task<> {
      Generator<std::string> output = lines_of(child);
      for (int count = 0; count < 10; ++count) co_await output.next();
    };
    const auto endless = co_await attempt(Command("yes").run(read_ten));
    CHECK(endless.message() == Result<>().message());
    const auto broken = co_await attempt(script("echo a part; kill -PIPE $$").run(read_ten));
    CHECK(broken.error() == Errc::command_failed);
  }
}

IO_TEST("cancelling gives the child's whole group SIGTERM, and time to clean up") {
  const ScratchDirectory directory;
  // The child itself dies at once. Its own child writes more than a pipe holds as it cleans up.
  const char* const text = R"(
    (trap 'seq 100000 && echo clean >"$0"; exit' TERM; echo ready; while :; do sleep 0.01; done) &
    wait)";
  co_await cancel_after_a_line(script(text, directory / "note").grace(1h));
  CHECK(contents_of(directory / "note") == "clean\n");
}

IO_TEST("what ignores SIGTERM is killed after the grace, even if the child itself has gone") {
  for (const char* const text : {"trap '' TERM; sleep 100 & echo $!; wait",
                                 R"(sh -c 'trap "" TERM; echo $$; exec sleep 100' & wait)"}) {
    const std::string grandchild = co_await cancel_after_a_line(script(text).grace(20ms));
    CHECK_FALSE(is_running(grandchild));
  }
}

IO_TEST("a child whose body fails never sees the end of its input") {
  const ScratchDirectory directory;
  const auto body = [](Process& child) -> Task<> {
    co_await read_some(child.output());
    co_await child.input().write("a part");
    throw std::runtime_error("the source broke");
  };
  auto command = script(R"(trap '' TERM; echo; cat && echo whole >"$0")", directory / "note");
  const auto result = co_await attempt(command.input(Stdio::pipe).grace(100ms).run(body));
  CHECK(result.message() == "the source broke");
  CHECK_FALSE(std::filesystem::exists(directory / "note"));
  CHECK(has_no_child());
}

IO_TEST("a child never sees a clean end after a part of its input, whoever held the pipe") {
  const CapturedLog log;
  const ScratchDirectory directory;
  const auto run_with = [&](std::function<Task<>(PipeStream&)> feed) -> Task<Result<>> {
    // It takes no input until it has been told to stop, and then reads on.
    auto command = script(R"(trap 'trap "" TERM; cat >/dev/null && echo whole >"$0"; exit' TERM
                             echo; while :; do sleep 0.01; done)",
                          directory / "note");
    command.input(Stdio::pipe).grace(200ms);
    const Result<> result = co_await attempt(command.run([&](Process& child) -> Task<> {
      co_await read_some(child.output());
      co_await feed(child.input());
    }));
    CHECK_FALSE(std::filesystem::exists(directory / "note"));
    CHECK(has_no_child());
    co_return result;
  };

  const Result<> failed = co_await run_with([](PipeStream& input) -> Task<> {
    Writer out(std::move(input));
    co_await out.write("a part");
    throw std::runtime_error("the source broke");
  });
  const Result<> unflushed = co_await run_with([](PipeStream& input) -> Task<> {
    Writer out(input);
    co_await out.write(flood());
  });
  const Result<> timed_out = co_await run_with(
      [](PipeStream& input) -> Task<> { co_await when_any(input.write(flood()), sleep(1ms)); });
  CHECK(failed.message() == "the source broke");
  CHECK(unflushed.error() == Errc::truncated);
  CHECK(timed_out.error() == Errc::truncated);
}

IO_TEST("a part of the input is no failure if it is declared whole, or the child wants no more") {
  const auto declare = [](Process& child) -> Task<> {
    co_await when_any(child.input().write(flood()), yield());
    child.input().close();
  };
  const auto overfeed = [](Process& child) -> Task<> {
    const Result<> written = co_await attempt(child.input().write(flood()));
    CHECK(written.error() == std::errc::broken_pipe);
  };
  const auto declared = co_await attempt(Command("wc").input(Stdio::pipe).run(declare));
  const auto overfed = co_await attempt(Command("head", "-c1").input(Stdio::pipe).run(overfeed));
  CHECK(declared.message() == Result<>().message());
  CHECK(overfed.message() == Result<>().message());
}

IO_TEST("a socket or a named pipe that leat opened blocks for a child, and still not for leat") {
  const ScratchDirectory directory;
  REQUIRE(mkfifo((directory / "fifo").c_str(), 0600) == 0);
  const auto check = [](auto& stream) -> Task<> {
    const CommandResult info = co_await Command("cat", "/proc/self/fdinfo/0").input(stream).run();
    const int flags = std::stoi(info.out.substr(info.out.find("flags:") + 6), nullptr, 8);
    CHECK((flags & O_NONBLOCK) == 0);
    const auto read = co_await timeout(1ms, stream.receive());
    const auto written = co_await timeout(1ms, stream.write(flood()));
    CHECK(read.timed_out());
    CHECK(written.timed_out());
  };
  Connection link = co_await connect_over_loopback();
  auto pair = UnixStream::pair();
  File fifo = co_await File::open(directory / "fifo", OpenMode::update);
  co_await check(link.server);
  co_await check(pair.first);
  co_await check(fifo);

  const UnixStream adopted = UnixStream::adopt(dup(pair.second.native_handle()));
  co_await Command("true").input(adopted).run();
  CHECK((fcntl(adopted.native_handle(), F_GETFL) & O_NONBLOCK) != 0);
}

IO_TEST("a child that is given a terminal stays in this group, and is signalled alone") {
  const PipeStream master = PipeStream::adopt(posix_openpt(O_RDWR | O_NOCTTY));
  REQUIRE(unlockpt(master.native_handle()) == 0);
  const auto terminal = PipeStream::adopt(open(ptsname(master.native_handle()), O_RDWR | O_NOCTTY));
  const std::string group = co_await cancel_after_a_line(
      script("cut -d ' ' -f 5 /proc/$$/stat; exec sleep 100").input(terminal));
  CHECK(group == std::to_string(getpgrp()));
}

IO_TEST("commands that are cancelled at any moment leave no child and no descriptor") {
  co_await Command("true").run();
  const std::ptrdiff_t before = open_descriptors();
  Ints moments;
  for (int moment = 0; moment < 40; ++moment) moments.push_back(moment);
  co_await when_all(moments, [](int moment) -> Task<> {
    const auto outcome = co_await timeout(moment * 200us, Command("sleep", "100").run());
    CHECK(outcome.timed_out());
  });
  CHECK(has_no_child());
  CHECK(open_descriptors() == before);
}

TEST_CASE("a child's status is known even if the process was ignoring SIGCHLD") {
  CHECK(holds_in_child([] {
    std::signal(SIGCHLD, SIG_IGN);
    return run([] { return script("exit 3").check(false).run(); }).status == 3;
  }));
}

TEST_CASE("a child's status is known after a wait for a SIGCHLD that was ignored") {
  CHECK(holds_in_child([] {
    std::signal(SIGCHLD, SIG_IGN);
    const auto both = []() -> Task<int> {
      const auto listen = []() -> Task<> { co_await leat::timeout(100ms, leat::signal(SIGCHLD)); };
      const Command late = script("sleep 0.3; exit 3").check(false);
      co_return std::get<1>(co_await leat::when_all(listen(), late.run())).status;
    };
    return run(both) == 3;
  }));
}

IO_TEST("a status that other code has taken is an error, and not a success") {
  const auto reap = [](Process& child) { CHECK(waitpid(child.id(), nullptr, 0) == child.id()); };
  const auto result = co_await attempt(Command("false").run(reap));
  CHECK(result.error() == std::errc::no_child_process);
}

IO_TEST("a run waits for the output of a background job, and not for a daemon") {
  const auto with_job = script("(sleep 1.5; echo late) & echo early");
  const auto with_daemon = script("setsid sleep 100 & echo $!");
  const ScratchDirectory directory;
  const auto with_body = script(R"(setsid sleep 100 & echo $! >"$0")", directory / "id");
  const auto results =
      co_await when_all(with_job.run(), with_daemon.run(), with_body.run([](Process&) {}));
  CHECK(std::get<0>(results).out == "early\nlate\n");
  for (const std::string& line : Trace{std::get<1>(results).out, contents_of(directory / "id")}) {
    const pid_t daemon = std::stoi(line);
    CHECK(is_running(std::to_string(daemon)));
    kill(daemon, SIGKILL);
  }
}

IO_TEST("output that a body has not asked for holds up neither its writes nor its wait") {
  const std::string bytes = patterned(1'000'000);
  const auto feed = [&](Process& child) -> Task<> {
    co_await child.input().write(bytes);
    child.input().close();
  };
  const auto feed_then_read = [&](Process& child) -> Task<std::string> {
    co_await feed(child);
    co_return co_await read_to_end(child.output());
  };
  const auto wait_then_read = [](Process& child) -> Task<std::string> {
    co_await child.wait();
    co_return co_await read_to_end(child.output());
  };
  Command cat("cat");
  cat.input(Stdio::pipe);
  const std::string echoed = co_await cat.run(feed_then_read);
  CHECK((echoed == bytes));
  const std::string kept = co_await Command("cat").input_text(bytes).run(wait_then_read);
  CHECK((kept == bytes));

  cat.max_capture(100'000);
  const auto unwanted = co_await attempt(cat.run(feed));
  CHECK(unwanted.message() == Result<>().message());
  const auto dropped = co_await attempt(cat.run(feed_then_read));
  CHECK(dropped.error() == Errc::too_large);
  CHECK(has_no_child());
}

IO_TEST("output that a body has not asked for does not hold up its reading of the errors") {
  const auto read_errors = [](Process& child) -> Task<std::string> {
    co_return co_await read_to_end(child.errors());
  };
  Command noisy = script("head -c 300000 /dev/zero; echo done >&2");
  noisy.errors(Stdio::pipe);
  const std::string errors = co_await noisy.run(read_errors);
  CHECK(errors == "done\n");
}

IO_TEST("a body may stop reading output that was kept for it") {
  const auto feed_then_peek = [](Process& child) -> Task<std::string> {
    const std::string bytes(1'000'000, 'x');
    co_await child.input().write(bytes);
    child.input().close();
    co_return co_await read_some(child.output());
  };
  const std::string some = co_await script("cat; yes").input(Stdio::pipe).run(feed_then_peek);
  CHECK(some.starts_with("x"));
}
