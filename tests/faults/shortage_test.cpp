// Small programs, of which each request for memory, a thread or a descriptor is refused in turn.
// They use no test macros, since those allocate.

#include "shortage.hpp"

#include <fcntl.h>

#include <csignal>
#include <fstream>
#include <optional>

#include <leat/stages.hpp>

#include "support/backend_process.hpp"

using namespace leat;
using namespace support;
using faults::refuse_each;
using faults::Resource;

namespace {

const std::string long_line(100, 'x');

Task<bool> use_tasks() {
  Channel<std::string> channel(2);
  Mutex mutex;
  int received = 0;
  const auto consume = [&]() -> Task<> {
    while (const auto line = co_await channel.receive()) {
      const auto guard = co_await mutex.lock();
      received += *line == long_line ? 1 : 0;
      co_await timeout(1us, forever());
    }
  };
  co_await with_scope([&](Scope& scope) -> Task<> {
    scope.spawn(consume);
    scope.spawn(consume);
    for (int count = 0; count < 6; ++count) co_await channel.send(long_line);
    channel.close();
  });
  const Result<> late = co_await attempt(channel.send(long_line));
  const auto race = co_await when_any(value_after(1us, 1), forever());
  const auto both = co_await attempt(when_all(throw_after(0us, "one"), throw_after(0us, "two")));
  co_return received == 6 && !late && std::get<0>(race) == 1 && !both;
}

Task<bool> use_threads() {
  const int there = co_await on_loop(loop_count() - 1, value_after, 1us, 1);
  const Ints numbers{1, 2};
  const Ints doubled = co_await when_all(
      numbers, [](int number) { return blocking([number] { return 2 * number; }); });
  co_return there == 1 && doubled[0] == 2 && doubled[1] == 4;
}

template <class In, class Out>
Task<bool> passes_lines(In& from, Out& to) {
  int count = 0;
  const auto read = [&]() -> Task<> {
    Reader in(from);
    while (const auto line = co_await in.read_line()) count += *line == long_line ? 1 : 0;
  };
  const auto write = [&]() -> Task<> {
    Writer out(to, {.capacity = 256});
    for (int index = 0; index < 8; ++index) co_await out.write(long_line + '\n');
    co_await out.flush();
    to.close();
  };
  co_await when_all(read, write);
  co_return count == 8;
}

Task<bool> use_streams() {
  Connection link = co_await connect_over_loopback();
  auto pair = UnixStream::pair();
  auto memory = stream_pair(600);
  Pipe ends = leat::pipe();
  const auto all = co_await when_all(
      passes_lines(link.server, link.client), passes_lines(pair.first, pair.second),
      passes_lines(memory.first, memory.second), passes_lines(ends.read_end, ends.write_end));
  co_return all == std::tuple(true, true, true, true);
}

Task<bool> use_files(const std::string& path) {
  File file = co_await File::open(path, OpenMode::update);
  co_await file.write(long_line, long_line);
  auto pair = UnixStream::pair();
  co_await pair.first.send_file(file, 100, 100);
  const Buffer arrived = co_await pair.second.receive();
  co_return arrived.view() == long_line;
}

Task<bool> use_commands() {
  const CommandResult copy = co_await Command("cat").input_text(long_line).run();
  const auto stop_early = [](Process& child) -> Task<> {
    co_await child.input().write(long_line);
    throw std::logic_error("enough");
  };
  try {
    co_await Command("cat").input(Stdio::pipe).run(stop_early);
  } catch (const std::logic_error&) {
    co_return copy.out == long_line;
  }
  co_return false;
}

/// A first stage that passes items on to a second, which fails some of them.
struct Pipeline {
  bool run(RunsOn runs_on) {
    accounts.reset();
    Stage<int, std::string> first({.name = "first", .capacity = 2, .runs_on = runs_on},
                                  [](int size) { return std::string(std::size_t(size), 'x'); });
    Stage<std::string> second({.name = "second", .capacity = 2}, [](std::string text) -> Task<> {
      co_await yield();
      if (text.size() == 22) throw std::runtime_error("boom");
    });
    first.set_next(second);
    second.key_by([](const std::string& text) { return text.size() % 2; });
    second.on_error([](const std::exception_ptr&) {});
    std::exception_ptr failure;
    try {
      leat::run({.threads = runs_on == RunsOn::all_loops ? 2U : 1U}, [&]() -> Task<> {
        Supervisor supervisor(first, second);
        co_await supervisor.run([&]() -> Task<> {
          for (int size = 20; size < 26; ++size) co_await first.inject(size);
          co_await first.call(30);
        });
      });
    } catch (...) {
      failure = std::current_exception();
    }
    accounts = {first.stats(), second.stats()};
    if (failure) std::rethrow_exception(failure);
    return (*accounts)[0].done == 7 && (*accounts)[1].accepted == 6;
  }

  void check_accounts() const {
    if (!accounts) return;
    for (const StageStats& stats : *accounts) {
      CHECK(stats.accepted == stats.done + stats.failed + stats.dropped);
    }
  }

  void refuse_each(Resource resource, RunsOn runs_on) {
    faults::refuse_each(resource, [&] { return run(runs_on); }, [&] { check_accounts(); });
  }

  std::optional<std::array<StageStats, 2>> accounts;
};

/// Gives whether a client was served after one that came during the shortage.
Task<bool> serves_after_shortage(std::size_t granted, bool lasting) {
  auto listener = TcpListener::bind("127.0.0.1:0");
  const auto fail = [](TcpStream stream) -> Task<> {
    co_await stream.write(long_line);
    throw std::runtime_error(long_line);
  };
  const auto outcomes = co_await when_any(listener.serve(fail), [&]() -> Task<bool> {
    {
      // The client uses plain calls, so that only the server allocates.
      const int client = socket(AF_INET, SOCK_STREAM, 0);
      const Address address = listener.address();
      if (connect(client, address.native(), address.native_size()) != 0) co_return false;
      const faults::Shortage shortage(Resource::memory, granted, lasting);
      co_await sleep(2ms);
      close(client);
    }
    TcpStream stream = co_await TcpStream::connect(listener.address());
    const Arrival reply = co_await read_until_over(stream);
    co_return reply.bytes == long_line&& reply.error == std::errc::connection_reset;
  });
  co_return std::get<1>(outcomes) == true;
}

}  // namespace

TEST_CASE("tasks, channels and timeouts fail cleanly at any allocation") {
  refuse_each(Resource::memory, [] { return run(use_tasks); });
}

TEST_CASE("loops and the pool fail cleanly at any allocation, thread or descriptor") {
  for (const Resource resource : {Resource::memory, Resource::thread, Resource::descriptor}) {
    refuse_each(resource, [] { return run({.threads = 3}, use_threads); });
  }
}

TEST_CASE("commands fail cleanly at any allocation, thread or descriptor, and leave no child") {
  for (const Resource resource : {Resource::memory, Resource::thread, Resource::descriptor}) {
    refuse_each(
        resource, [] { return run(use_commands); },
        [] { CHECK(waitpid(-1, nullptr, WNOHANG) == -1); });
  }
}

TEST_CASE("streams fail cleanly at any allocation or descriptor") {
  for (const Resource resource : {Resource::memory, Resource::descriptor}) {
    refuse_each(resource, [] { return run(use_streams); });
  }
}

TEST_CASE("at any failed allocation, a connection ends cleanly only if it is whole") {
  const CapturedLog log(log::Level::off);
  const std::string cargo = patterned(200'000);
  std::string room(cargo.size() + 1, ' ');
  refuse_each(Resource::memory, [&] {
    return run([&]() -> Task<bool> {
      Connection link = co_await connect_over_loopback();
      const auto speak = [&](TcpStream stream) -> Task<> {
        co_await stream.write(std::span(cargo).first(100));
        Writer out(std::move(stream));
        co_await out.write(std::span(cargo).subspan(100));
      };
      co_await link.client.write("never read");
      const Result<> spoken = co_await attempt(speak(std::move(link.server)));
      for (std::size_t size = 0;;) {
        const Result<std::size_t> got = co_await attempt(link.client.read(room));
        if (!got) co_return got.error() == std::errc::connection_reset&& faults::Shortage::struck();
        if (*got == 0) co_return spoken&& size == cargo.size();
        size += *got;
      }
    });
  });
}

TEST_CASE("a ring that the kernel is slow to empty needs no memory to go on") {
  UringOverride settings;
  settings->entries = 2;
  settings->before_enter = [calls = 0](unsigned&) mutable {
    return ++calls % 16 == 0 ? 0 : EAGAIN;
  };
  refuse_each(Resource::memory, [] {
    return run([]() -> Task<bool> {
      std::array<std::pair<UnixStream, UnixStream>, 12> pairs;
      for (auto& pair : pairs) pair = UnixStream::pair();
      const auto waits =
          co_await when_all(pairs, [](auto& pair) { return timeout(100us, pair.first.receive()); });
      co_return waits.back().timed_out();
    });
  });
}

TEST_CASE("files fail cleanly at any allocation, thread or descriptor") {
  const ScratchDirectory folder;
  const std::string path = folder / "file";
  for (const Resource resource : {Resource::memory, Resource::thread, Resource::descriptor}) {
    refuse_each(resource, [&] { return run(use_files, std::cref(path)); });
  }
}

TEST_CASE("a send_file that finds no thread says so") {
  const ScratchDirectory folder;
  const std::string path = folder / "file";
  std::ofstream(path) << long_line;
  refuse_each(Resource::thread, [&] {
    return run([&]() -> Task<bool> {
      const File file = File::adopt(open(path.c_str(), O_RDONLY));
      auto pair = UnixStream::pair();
      co_await pair.first.send_file(file);
      const Buffer arrived = co_await pair.second.receive();
      co_return arrived.view() == long_line;
    });
  });
}

TEST_CASE("a Runtime fails cleanly at any allocation or thread") {
  for (const Resource resource : {Resource::memory, Resource::thread}) {
    refuse_each(resource, [] {
      Runtime runtime({.threads = 2});
      const auto cancelled = runtime.submit(value_after, 1h, 0);
      return runtime.submit(value_after, 1us, 7).get() == 7;
    });
  }
}

TEST_CASE("signals fail cleanly at any allocation or thread") {
  for (const Resource resource : {Resource::memory, Resource::thread}) {
    refuse_each(resource, [] {
      return run([]() -> Task<bool> {
        Task<int> arrival = leat::signal(SIGUSR2);
        std::raise(SIGUSR2);
        const int number = co_await std::move(arrival);
        co_return number == SIGUSR2;
      });
    });
  }
}

IO_TEST("a lookup that finds no thread says so") {
  const faults::Shortage shortage(Resource::thread, 0, true);
  const auto addresses = co_await attempt(resolve("localhost:80"));
  CHECK(mentions(addresses.message(), "start a thread to look up localhost"));
}

TEST_CASE("serve outlasts the failure of any allocation for a connection") {
  const CapturedLog log(log::Level::off);
  for (const bool lasting : {false, true}) {
    std::size_t granted = 0;
    do {
      INFO("granted ", granted, ", lasting ", lasting);
      REQUIRE(run(serves_after_shortage, granted++, lasting));
    } while (faults::Shortage::struck());
  }
}

TEST_CASE_FIXTURE(Pipeline, "stages on a loop account for every item at any failed allocation") {
  refuse_each(Resource::memory, RunsOn::loop);
}

TEST_CASE_FIXTURE(Pipeline, "stages on all loops account for every item at any failed allocation") {
  refuse_each(Resource::memory, RunsOn::all_loops);
}

TEST_CASE_FIXTURE(Pipeline,
                  "stages on threads account for every item at any allocation or thread") {
  refuse_each(Resource::memory, RunsOn::threads);
  refuse_each(Resource::thread, RunsOn::threads);
}

TEST_CASE("a stage that can get only a few threads handles every item with those") {
  const CapturedLog log;
  Stage<int> stage({.runs_on = RunsOn::threads}, [](int /*item*/) { usleep(1000); });
  std::uint64_t injected = 0;
  leat::run([&]() -> Task<> {
    const faults::Shortage shortage(Resource::thread, 6, true);
    Supervisor supervisor(stage);
    co_await supervisor.run([&]() -> Task<> {
      // On a busy machine the tuner may take long to want more threads than it can get.
      while (injected < 1000 || (log.lines.empty() && injected < 30'000)) {
        co_await stage.inject(0);
        ++injected;
      }
    });
  });
  CHECK(stage.stats().done == injected);
  REQUIRE(log.lines.size() == 1);
  CHECK(mentions(log.lines[0], "could not start another worker"));
}
