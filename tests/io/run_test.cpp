#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstddef>
#include <thread>

#include "support/backend_process.hpp"

using namespace leat;
using namespace support;

namespace {

/// Makes one system call fail, for the rest of the process, as a container's filter does.
bool refuse(unsigned call, unsigned error) {
  std::array<sock_filter, 4> filter{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{filter.size(), filter.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

Task<bool> sockets_and_timers_work() {
  Connection link = co_await connect_over_loopback();
  const Stopwatch watch;
  co_await timeout(300us, link.server.receive());
  const bool waited = watch.elapsed() >= 300us;
  const auto both = co_await when_all(read_some(link.server), link.client.write("hi"));
  co_return waited&& std::get<0>(both) == "hi";
}

}  // namespace

TEST_CASE("run returns its task's result, or throws its exception") {
  RunOptions options{.threads = 2};
  CHECK(run(value_after, 1ms, 7) == 7);
  CHECK(run(options, loop_count) == 2);
  CHECK(run({.backend = Backend::epoll}, backend) == Backend::epoll);
  CHECK_THROWS_WITH(run(throw_after, 1ms, "boom"), "boom");
  CHECK(error_of(backend) == Errc::misuse);
}

TEST_CASE("run leaves no descriptor open") {
  run(sockets_and_timers_work);
  const auto before = open_descriptors();
  CHECK(run({.threads = 2}, sockets_and_timers_work));
  CHECK(open_descriptors() == before);
}

TEST_CASE("LEAT_BACKEND is read in any case, with spaces, and a wrong one is a clear error") {
  {
    const BackendVariable variable(" EPoll\r\n");
    CHECK(fmt::format("{}", run(backend)) == "epoll");
    CHECK(mentions(run(backend_reason), "LEAT_BACKEND"));
  }
  const BackendVariable variable("kqueue");
  const Result<> outcome = outcome_of([] { run([] {}); });
  CHECK(
      mentions(outcome.message(), R"(LEAT_BACKEND is "kqueue", but must be auto, uring or epoll)"));
  CHECK(error_of([] { const Runtime runtime; }) == Errc::misuse);
}

TEST_CASE("where a filter refuses io_uring, it runs on epoll and says why") {
  for (const unsigned call : {unsigned{SYS_io_uring_setup}, unsigned{SYS_io_uring_enter}}) {
    CHECK(holds_in_child([&] {
      const BackendVariable variable("auto");
      const auto insist = [] { run({.backend = Backend::uring}, [] {}); };
      return refuse(call, EPERM) && refuse(SYS_epoll_pwait2, ENOSYS) &&
             run(backend) == Backend::epoll && run(sockets_and_timers_work) &&
             mentions(run(backend_reason), "io_uring cannot be set up") &&
             mentions(outcome_of(insist).message(), "asks for uring, but io_uring cannot");
    }));
  }
}

TEST_CASE("it runs for a user who is not root, with 64 KiB of locked memory") {
  CHECK(holds_in_child([] {
    const BackendVariable variable("auto");
    const rlimit limit{65'536, 65'536};
    setrlimit(RLIMIT_MEMLOCK, &limit);
    if (geteuid() == 0 && setuid(65'534) != 0) return false;
    return run(sockets_and_timers_work) && !run(backend_reason).empty();
  }));
}

TEST_CASE("kernel I/O under simulate is a clear error") {
  const Result<> outcome = outcome_of([] {
    simulate([]() -> Task<> {
      auto pair = UnixStream::pair();
      co_await pair.first.write("x");
    });
  });
  CHECK(mentions(outcome.message(), "stream_pair"));
}

TEST_CASE("two runtimes live in one process, and take work from plain threads") {
  Runtime first;
  Runtime second({.threads = 2});
  Channel<int> between(0);
  auto received = first.submit([&] { return between.receive(); });
  std::jthread([&] { second.submit([&]() -> Task<> { co_await between.send(5); }).get(); }).join();
  CHECK(received.get() == 5);
  CHECK(second.submit(sockets_and_timers_work).get());
  CHECK(*first.submit([](std::unique_ptr<int> p) { return p; }, std::make_unique<int>(3)).get() ==
        3);
}

TEST_CASE("a submission's exception goes to its future, and harms no other") {
  std::future<void> failed;
  {
    Runtime runtime;
    failed = runtime.submit(throw_after, 1ms, "boom");
    failed.wait();
    CHECK(runtime.submit(value_after, 1ms, 4).get() == 4);
  }
  // Only after the join: TSan cannot see the count with which libstdc++ shares an exception.
  CHECK_THROWS_WITH(failed.get(), "boom");
}

TEST_CASE("destroying a runtime cancels and joins, and the futures fail with Errc::cancelled") {
  Trace destroyed;
  std::vector<std::future<void>> futures;
  {
    Runtime runtime({.threads = 2});
    std::promise<void> started;
    futures.push_back(runtime.submit([&]() -> Task<> {
      const Witness witness(destroyed, "waiting");
      auto listener = TcpListener::bind("127.0.0.1:0");
      started.set_value();
      co_await listener.accept();
    }));
    started.get_future().wait();
    for (int count = 0; count < 100; ++count) futures.push_back(runtime.submit(forever));
  }
  CHECK(destroyed == Trace{"waiting"});
  for (auto& future : futures) CHECK(error_of([&] { future.get(); }) == Errc::cancelled);
}

TEST_CASE("every loop may run on all the cores that the program may") {
  const std::size_t cores = leat::core_count();
  leat::run({.threads = 3}, [&]() -> leat::Task<> {
    for (std::size_t loop = 0; loop < leat::loop_count(); ++loop) {
      const std::size_t there = co_await leat::on_loop(loop, [] { return leat::core_count(); });
      CHECK(there == cores);
    }
  });
}
