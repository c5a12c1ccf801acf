// What io_uring's limits must not show through. On epoll the settings change nothing, and the same
// promises hold.

#include <sys/socket.h>

#include <cerrno>

#include "support/backend_process.hpp"

using namespace leat;
using namespace support;

namespace {

using Pairs = std::vector<std::pair<UnixStream, UnixStream>>;

Pairs make_pairs(std::size_t count) {
  allow_many_descriptors();
  Pairs pairs(count);
  for (auto& pair : pairs) pair = UnixStream::pair();
  return pairs;
}

Task<bool> carries(std::pair<UnixStream, UnixStream>& pair, const std::string& bytes) {
  const auto send = [&]() -> Task<> {
    co_await pair.first.write(bytes);
    pair.first.shutdown_write();
  };
  const auto both = co_await when_all(read_to_end(pair.second), send);
  co_return std::get<0>(both) == bytes;
}

Task<> check_all_carry(Pairs& pairs, std::size_t size) {
  const std::string bytes = patterned(size);
  const auto results = co_await when_all(pairs, [&](auto& pair) { return carries(pair, bytes); });
  CHECK(std::count(results.begin(), results.end(), true) == pairs.size());
}

}  // namespace

TEST_CASE("on a ring of 4 entries, 5,000 reads of one turn each end once") {
  UringOverride settings;
  settings->entries = 4;
  run([]() -> Task<> {
    Pairs pairs = make_pairs(2500);
    std::size_t ended = 0;
    std::size_t bytes = 0;
    const auto read = [&](UnixStream& stream) -> Task<> {
      const std::shared_ptr<void> count(nullptr, [&](void*) { ++ended; });
      std::array<char, 8> room{};
      const std::size_t size = co_await stream.read(room);
      bytes += size;
    };
    for (const bool cancel : {true, false}) {
      co_await with_scope([&](Scope& scope) -> Task<> {
        for (auto& [first, second] : pairs) {
          scope.spawn(read, std::ref(first));
          scope.spawn(read, std::ref(second));
        }
        co_await yield();
        if (cancel) co_return scope.cancel();
        for (auto& [first, second] : pairs) {
          send(first.native_handle(), "x", 1, 0);
          send(second.native_handle(), "x", 1, 0);
        }
      });
      CHECK(std::exchange(ended, 0) == 5000);
      CHECK(bytes == (cancel ? 0 : 5000));
    }
  });
}

TEST_CASE("a submit that fails, or takes only a part, loses and repeats nothing") {
  for (const int error : {EAGAIN, EBUSY, EINTR, 0}) {
    UringOverride settings;
    settings->entries = 4;
    settings->before_enter = [error, calls = 0](unsigned& to_submit) mutable {
      if (++calls % 5 > 2) return 0;
      to_submit /= 2;
      return error;
    };
    run([]() -> Task<> {
      Pairs pairs = make_pairs(40);
      co_await when_all(pairs, [](auto& pair) { return timeout(100us, pair.second.receive()); });
      co_await check_all_carry(pairs, 300'000);
    });
  }
}

TEST_CASE("with two buffers and a reader that never reads, 49 other senders finish") {
  UringOverride settings;
  settings->most_buffers = 2;
  run([]() -> Task<> {
    auto stuck = UnixStream::pair();
    std::vector<Buffer> held;
    for (int count = 0; count < 4; ++count) {
      co_await stuck.first.write("x");
      held.push_back(co_await stuck.second.receive());
    }
    Pairs pairs = make_pairs(49);
    const auto outcomes =
        co_await when_any(stuck.first.write(flood()), check_all_carry(pairs, 200'000));
    CHECK(std::get<1>(outcomes).has_value());
  });
}

IO_TEST("accepting under timeouts of 0 to 100 us greets all of 2,000 clients, and leaks nothing") {
  allow_many_descriptors();
  auto listener = TcpListener::bind("127.0.0.1:0");
  const auto before = open_descriptors();
  int greeted = 0;
  const auto greet = [&]() -> Task<> {
    for (int round = 0;; ++round) {
      auto client = co_await timeout(std::chrono::microseconds(round % 101), listener.accept());
      if (!client.timed_out()) co_await client.value().write("hello");
    }
  };
  const auto visit = [&](int pause) -> Task<> {
    for (int count = 0; count < 500; ++count) {
      TcpStream stream = co_await TcpStream::connect(listener.address());
      const std::string greeting = co_await read_to_end(stream);
      greeted += greeting == "hello" ? 1 : 0;
      co_await sleep(std::chrono::microseconds(pause));
    }
  };
  const Ints pauses{0, 30, 70, 150};
  co_await when_any(greet, when_all(pauses, visit));
  CHECK(greeted == 2000);
  CHECK(open_descriptors() == before);
}
