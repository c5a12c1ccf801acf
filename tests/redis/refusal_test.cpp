// A server, played by hand on virtual time, that is demoted, overloaded or in a cluster.

#include <leat/runtime/detail/task_context.hpp>

#include "script.hpp"

namespace redis_test {
namespace {

/// Stands in for a stage's worker.
struct OverloadCounter : leat::detail::TaskOwner {
  OverloadCounter() {
    on_overload = [](TaskOwner& self, std::optional<leat::Duration>) noexcept {
      ++static_cast<OverloadCounter&>(self).count;
    };
  }
  int count = 0;
};

std::string as_redis_6_wraps(const std::string& error) {
  return "-ERR Error running script (call to f_119b): @user_script:1: @user_script: 1: " + error;
}

/// A cluster in which every server gives the same reply to any command but those of a greeting.
struct Parrots {
  Task<> serve(leat::MemoryStream stream) const {
    leat::Reader in(stream);
    while (true) {
      const leat::Result<std::string> command = co_await leat::attempt(read_command(in));
      if (!command) co_return;
      const std::string& answer = *command == "CLUSTER SLOTS" ? slots : reply;
      co_await stream.write(*command == "PING" ? std::string_view("+PONG\r\n") : answer);
    }
  }

  Task<leat::Result<redis::Reply>> call() {
    co_return co_await leat::with_scope(
        [this](leat::Scope& scope) -> Task<leat::Result<redis::Reply>> {
          redis::Options options{.address = "first:1"};
          options.dial = [&](const std::string& address) -> Task<leat::MemoryStream> {
            dialled.push_back(address);
            auto [ours, theirs] = leat::stream_pair();
            scope.spawn(&Parrots::serve, this, std::move(ours));
            co_return std::move(theirs);
          };
          redis::Client client(options);
          co_return co_await leat::attempt(client.call("GET", "k"));
        });
  }

  std::string reply;
  std::string slots = "-ERR no\r\n";
  Strings dialled{};
};

}  // namespace

TEST_SUITE_BEGIN("wire");

SIMULATED_TEST("a client leaves a replica whose refusal Redis 6 has wrapped in a script's error") {
  Script script;
  const auto refused = co_await script.answered_with(as_redis_6_wraps("-READONLY You can't\r\n"));
  CHECK(refused.error() == redis::Errc::unavailable);
  const auto reply = co_await script.answered_with("+OK\r\n");
  CHECK(reply.message() == "");
  CHECK(script.dials.size() == 2);
}

SIMULATED_TEST("a client that is never idle leaves a demoted primary, and fails no other call") {
  Script script;
  const auto read = [&](int task) -> Task<> {
    co_await leat::sleep(task * 100us);
    while (true) co_await script.client.call("GET", "k");
  };
  const auto write = [&]() -> Task<> {
    co_await leat::sleep(1s);
    const auto refused = co_await leat::attempt(script.client.call("SET", "k", 1));
    CHECK(refused.error() == redis::Errc::unavailable);
    co_await script.client.call("SET", "k", 1);
  };
  const auto serve = [&]() -> Task<> {
    for (const char* to_a_write : {"-READONLY no\r\n", "+OK\r\n"}) {
      co_await script.greet();
      while (true) {
        const leat::Result<std::string> command = co_await leat::attempt(script.command());
        if (!command) break;
        co_await leat::sleep(1ms);
        co_await script.say(command->starts_with("SET") ? to_a_write : "+OK\r\n");
      }
    }
  };
  const support::Ints readers{0, 1, 2, 3, 4};
  co_await leat::when_any(write, serve, leat::when_all(readers, read));
  CHECK(script.dials.size() == 2);
}

SIMULATED_TEST("the enclosing stage is told when the server says that it is overloaded") {
  const std::vector<std::pair<std::string, int>> replies{{"-BUSY a script\r\n", 1},
                                                         {"-OOM full\r\n", 1},
                                                         {as_redis_6_wraps("-OOM full\r\n"), 1},
                                                         {"-BUSYGROUP exists\r\n", 0},
                                                         {"-ERR no: -OOM\r\n", 0},
                                                         {"+OK\r\n", 0}};
  for (const auto& [bytes, expected] : replies) {
    OverloadCounter overloads;
    const leat::detail::ContextChange as_worker(overloads);
    Script script;
    std::ignore = co_await script.answered_with(bytes);
    CHECK(overloads.count == expected);
  }

  OverloadCounter overloads;
  const leat::detail::ContextChange as_worker(overloads);
  Script script;
  const auto serve = [&]() -> Task<> {
    co_await script.greet("-ERR max number of clients reached\r\n");
    co_await script.greet();
    co_await script.command();
    co_await script.say("+OK\r\n");
  };
  co_await leat::when_all(script.client.call("GET", "k"), serve);
  CHECK(overloads.count == 1);
}

SIMULATED_TEST("a pop that has been sent delivers its item in spite of a timeout") {
  for (const Strings& words : {Strings{"lpop", "q"}, Strings{"BRPOP", "q", "0"}}) {
    Script script;
    const auto serve = [&]() -> Task<> {
      co_await script.greet();
      co_await script.command();
      co_await leat::sleep(2s);
      co_await script.say("+item\r\n");
    };
    const auto [popped, served] =
        co_await leat::when_all(leat::timeout(1s, script.client.call(words)), serve);
    CHECK(popped.value().text() == "item");
  }
}

SIMULATED_TEST("redirections that never end fail within the timeout, whatever form the host has") {
  const std::vector<Strings> forms{{"-MOVED 7629 other:2\r\n", "other:2"},
                                   {"-MOVED 7629 :2\r\n", "first:2"},
                                   {"-ASK 7629 ::1:2\r\n", "[::1]:2"}};
  for (const Strings& form : forms) {
    Parrots cluster{.reply = form[0]};
    const support::Stopwatch watch;
    const auto reply = co_await cluster.call();
    CHECK(reply.error() == redis::Errc::unavailable);
    CHECK(watch.elapsed() > 9s);
    CHECK(watch.elapsed() <= 10s);
    CHECK(cluster.dialled == Strings{"first:1", form[1]});
  }
}

SIMULATED_TEST("a malformed redirection or map of slots is not followed") {
  for (const char* error : {"MOVED", "MOVED 1", "MOVED 16384 a:1", "ASK -1 a:1", "MOVED 1 a:x",
                            "MOVED a:1 2", "MOVED 1 a:65536"}) {
    Parrots cluster{.reply = fmt::format("-{}\r\n", error)};
    const auto reply = co_await cluster.call();
    CHECK(reply.error() == redis::Errc::rejected);
  }
  for (const char* range : {"*0\r\n", ":1\r\n", "*3\r\n:0\r\n:16384\r\n*2\r\n+a\r\n:1\r\n",
                            "*3\r\n:-1\r\n:5\r\n*2\r\n+a\r\n:1\r\n", "*3\r\n:0\r\n:5\r\n*0\r\n"}) {
    Parrots cluster{.reply = "+OK\r\n", .slots = fmt::format("*1\r\n{}", range)};
    const auto reply = co_await cluster.call();
    CHECK(reply.message() == "");
    CHECK(cluster.dialled.size() == 1);
  }
}

TEST_SUITE_END();

}  // namespace redis_test
