// Stages that run short of threads, descriptors or processors.

#include <fcntl.h>

#include <atomic>
#include <thread>

#include <leat/io.hpp>
#include <leat/runtime/detail/accepted_connections.hpp>

#include "helpers.hpp"
#include "support/backend_process.hpp"
#include "support/loops.hpp"

namespace {

/// Gives the stage `count` items on a new runtime, and returns whether it handled them all.
bool handles_all(leat::Stage<int>& stage, int count) {
  leat::run([&]() -> leat::Task<> {
    leat::Supervisor supervisor(stage);
    co_await supervisor.run(feed(stage, count));
  });
  return stage.stats().done == static_cast<std::uint64_t>(count);
}

template <class Claim>
bool holds_with_256_descriptors(Claim claim) {
  return holds_in_child([&] {
    const rlimit limit{256, 256};
    return setrlimit(RLIMIT_NOFILE, &limit) == 0 && claim();
  });
}

}  // namespace

TEST_CASE("handlers that each hold descriptors do not run out of them") {
  for (const int each : {1, 3}) {
    CHECK(holds_with_256_descriptors([each] {
      Overlap overlap;
      leat::Stage<int> stage({}, [&](int /*item*/) -> leat::Task<> {
        Ints held;
        while (std::ssize(held) < each) held.push_back(open("/dev/null", O_RDONLY));
        if (held.back() < 0) throw std::system_error(errno, std::system_category());
        co_await overlap.stay(30ms);
        for (const int fd : held) close(fd);
      });
      return handles_all(stage, 2500 / each) && std::cmp_greater(overlap.peak, 100 / each);
    }));
  }
}

TEST_CASE("handlers that open descriptors late, and all at once, do not run out of them") {
  CHECK(holds_with_256_descriptors([] {
    leat::Stage<int> stage({}, [&](int /*item*/) -> leat::Task<> {
      co_await leat::sleep(50ms);
      const int fd = open("/dev/null", O_RDONLY);
      if (fd < 0) throw std::system_error(errno, std::system_category());
      co_await leat::sleep(100ms);
      close(fd);
    });
    return handles_all(stage, 1500);
  }));
}

TEST_CASE("handlers that run programs do not run out of descriptors") {
  CHECK(holds_with_256_descriptors([] {
    leat::Stage<int> stage(
        {}, [](int /*item*/) -> leat::Task<> { co_await leat::Command("sleep", "0.2").run(); });
    return handles_all(stage, 600);
  }));
}

TEST_CASE("handlers that hold no descriptors grow even when few are left") {
  CHECK(holds_with_256_descriptors([] {
    while (open("/dev/null", O_RDONLY) < 235) {
    }
    Overlap overlap;
    leat::Stage<int> stage({}, [&](int /*item*/) { return overlap.stay(30ms); });
    return handles_all(stage, 4000) && overlap.peak > 128;
  }));
}

TEST_CASE("descriptors that workers keep do not run out") {
  CHECK(holds_with_256_descriptors([] {
    std::size_t pooled = 0;
    leat::Stage<int> stage({}, [&](int /*item*/) -> leat::Task<> {
      if (pooled == 0 && open("/dev/null", O_RDONLY) < 0) throw std::runtime_error("none is left");
      if (pooled > 0) --pooled;
      co_await leat::sleep(30ms);
      ++pooled;
    });
    return handles_all(stage, 5000);
  }));
}

TEST_CASE("a server's clients do not keep its stage from growing") {
  CHECK(holds_with_256_descriptors([] {
    Overlap overlap;
    leat::Stage<int> stage({}, [&](int /*item*/) { return overlap.stay(30ms); });
    const std::size_t accepted_before = leat::detail::accepted_connections;
    const auto body = [&]() -> leat::Task<> {
      // The clients come after the stage has begun to grow.
      co_await feed(stage, 20);
      co_await leat::sleep(100ms);
      auto listener = leat::TcpListener::bind("127.0.0.1:0");
      std::vector<leat::TcpStream> clients;
      while (clients.size() < 225) {
        // The other end is closed, since a real client's would be in another process.
        const auto theirs = co_await leat::TcpStream::connect(listener.address());
        clients.push_back(co_await listener.accept());
      }
      co_await feed(stage, 4000);
    };
    leat::run([&]() -> leat::Task<> {
      leat::Supervisor supervisor(stage);
      co_await supervisor.run(body);
    });
    return overlap.peak > 64 && leat::detail::accepted_connections == accepted_before;
  }));
}

IO_TEST("threads that only compute stay near the number of cores") {
  leat::Stage<int> stage({.runs_on = leat::RunsOn::threads}, [](int /*item*/) {
    for (const auto end = leat::now() + 100us; leat::now() < end;) {
    }
  });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await feed(stage, 6000);
    CHECK(stage.stats().ceiling <= 4 * leat::core_count());
  });
}

IO_TEST("threads that wait are not held to the number of cores") {
  std::atomic<int> present = 0;
  std::atomic<int> peak = 0;
  leat::Stage<int> stage({.runs_on = leat::RunsOn::threads}, [&](int /*item*/) {
    peak = std::max(peak.load(), ++present);
    std::this_thread::sleep_for(20ms);
    --present;
  });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(feed(stage, 600));
  CHECK(peak > 16);
}

LOOPS_TEST(2, "a body that a stopped stage refuses from another loop has not failed") {
  const CapturedLog log;
  for (int round = 0; round < 20; ++round) {
    leat::Stage<int> stage(fixed(1, 4), takes(1h));
    stage.on_drop(ignore);
    leat::Supervisor supervisor(stage);
    (void)co_await leat::timeout(
        2ms, supervisor.run(leat::shield(leat::on_loop(1, [&] { return feed(stage, 100); }))));
  }
  CHECK(log.lines == Trace{});
}
