#include <leat/rpc.hpp>

#include "flood.hpp"
#include "shortage.hpp"
#include "support/backend.hpp"

using namespace std::string_literals;

TEST_CASE("RPC input past each limit is refused at its header, in 256 KiB of memory") {
  struct Case {
    std::string start;
    std::string pattern;
    const char* limit;
  };
  const std::vector<Case> cases{
      {"\xdb\x01\0\0\0"s, "a", "max_message"},
      {"\xdd\xff\xff\xff\xff"s, "\xc0", "max_message"},
      {"\xdd\0\x40\0\0"s, "\xc0", "max_values"},
      {"", "\xdc\xff\xff", "max_values"},
      {"", "\x91", "max_depth"},
  };
  for (const Case& one : cases) {
    CAPTURE(one.limit);
    faults::Flood flood(one.start, one.pattern);
    const leat::rpc::Server server;
    leat::simulate([&]() -> leat::Task<> {
      const faults::MemoryCap cap(256 * faults::kib);
      const leat::Result<> served = co_await leat::attempt(server.serve(flood));
      CHECK(served.error() == leat::Errc::too_large);
      CHECK(support::mentions(served.message(), one.limit));
    });
    CHECK(flood.taken <= 4 * faults::kib);
  }
}

TEST_CASE("RPC calls are answered or fail cleanly at any allocation") {
  const std::string text(100, 'x');
  leat::rpc::Server server;
  server.bind("now", [](std::string given) { return given; });
  server.bind("later", [](std::string given) -> leat::Task<std::string> { co_return given; });
  const support::CapturedLog log(leat::log::Level::off);
  const auto call_both = [&] {
    return leat::run([&]() -> leat::Task<bool> {
      auto ends = leat::stream_pair();
      leat::rpc::Client client(ends.first);
      const auto call = [&]() -> leat::Task<bool> {
        const auto both = co_await leat::when_all(client.call<std::string>("now", text),
                                                  client.call<std::string>("later", text));
        ends.first.shutdown_write();
        co_return std::get<0>(both) == text&& std::get<1>(both) == text;
      };
      const auto both = co_await leat::when_all(call, server.serve(ends.second));
      co_return std::get<0>(both);
    });
  };
  faults::refuse_each(faults::Resource::memory, [&] {
    try {
      return call_both();
    } catch (const leat::rpc::RemoteError& error) {
      // This is all that a caller is told of a method that has run out of memory.
      return faults::Shortage::struck() && support::mentions(error.what(), "the method failed");
    }
  });
}
