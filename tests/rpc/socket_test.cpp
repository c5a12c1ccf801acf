// Real sockets, and Neovim at the other end of them.

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "fixture.hpp"

using namespace leat;
using namespace support;
using rpc::Client;

namespace {

/// An editor that listens in a folder of its own, and keeps its files there.
class Neovim {
 public:
  Neovim() {
    REQUIRE(mkdtemp(folder_.data()) != nullptr);
    Trace words{"env",  "HOME=" + folder_, "NVIM_LOG_FILE=" + folder_ + "/log",
                "nvim", "--headless",      "--clean",
                "-n",   "--listen",        socket()};
    std::vector<char*> arguments;
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    REQUIRE(posix_spawnp(&process_, "env", nullptr, nullptr, arguments.data(), environ) == 0);
  }
  Neovim(const Neovim&) = delete;
  Neovim& operator=(const Neovim&) = delete;

  ~Neovim() {
    kill();
    waitpid(process_, nullptr, 0);
    std::filesystem::remove_all(folder_);
  }

  void kill() const { ::kill(process_, SIGKILL); }

  [[nodiscard]] Task<UnixStream> connect() const {
    for (const Stopwatch watch; watch.elapsed() < 30s;) {
      auto stream = co_await attempt(UnixStream::connect(socket()));
      if (stream) co_return std::move(*stream);
      co_await sleep(10ms);
    }
    throw std::runtime_error("Neovim did not start: is nvim installed?");
  }

 private:
  [[nodiscard]] std::string socket() const { return folder_ + "/socket"; }

  std::string folder_ = std::filesystem::temp_directory_path() / "leat-XXXXXX";
  pid_t process_ = 0;
};

template <class R>
auto lua(Client& editor, std::string_view code) {
  return editor.call<R>("nvim_exec_lua", code, Ints());
}

Task<> serve_on(TcpListener& listener, const rpc::Server& server) {
  co_await listener.serve({.runs_on = RunsOn::all_loops},
                          [&](TcpStream stream) { return server.serve(std::move(stream)); });
}

}  // namespace

TEST_CASE("one server answers small and large calls over TCP on several loops") {
  const rpc::Server server = usual_server();
  auto listener = TcpListener::bind("127.0.0.1:0");
  const auto use = [&](int) -> Task<> {
    Client client(co_await TcpStream::connect(listener.address()));
    co_await times(200, [&](int index) -> Task<> {
      const std::string text = patterned(index % 50 == 0 ? 3'000'000U : 10U) + char(index);
      const auto echoed = co_await client.call<std::string>("echo", text);
      CHECK((echoed == text));
    });
  };
  run({.threads = 2},
      [&]() -> Task<> { co_await when_any(serve_on(listener, server), times(2, use)); });
}

IO_TEST("a timed-out call leaves a socket usable, and a reset fails the calls on it") {
  const rpc::Server server = usual_server();
  Connection link = co_await connect_over_loopback();
  Client client(link.client);
  co_await when_any(server.serve(link.server), [&]() -> Task<> {
    const auto slow = co_await timeout(1ms, client.call("nap", 3'600'000));
    CHECK(slow.timed_out());
    const int sum = co_await client.call<int>("add", 1, 2);
    CHECK(sum == 3);
  });
  const auto reset = [&]() -> Task<> {
    co_await read_some(link.server);
    link.server.abort();
  };
  const auto [first, second, done] =
      co_await when_all(attempt(client.call("nap", 1)), attempt(client.call("nap", 1)), reset);
  CHECK(first.error() == std::errc::connection_reset);
  CHECK(second.error() == std::errc::connection_reset);
}

IO_TEST("a reset ends the methods that run for the connection") {
  const rpc::Server server = usual_server();
  Connection link = co_await connect_over_loopback();
  Client client(link.client);
  const auto leave = [&]() -> Task<> {
    co_await client.notify("nap", 3'600'000);
    co_await client.call("add", 1, 2);
    link.client.abort();
  };
  const auto [served, left] = co_await when_all(attempt(server.serve(link.server)), leave);
  CHECK(served.error() == std::errc::connection_reset);
}

IO_TEST("a client that closes ends its calls, but not its notifications") {
  Trace trace;
  rpc::Server server;
  server.bind("hang", [&]() -> Task<> {
    const Witness witness(trace, "cancelled");
    co_await forever();
  });
  server.bind("note", [&]() -> Task<> {
    co_await sleep(400ms);
    trace.emplace_back("noted");
  });
  Connection link = co_await connect_over_loopback();
  co_await when_all(server.serve(link.server), [&]() -> Task<> {
    Client client(std::move(link.client));
    co_await client.notify("note");
    co_await timeout(1ms, client.call("hang"));
    co_await client.flush();
  });
  CHECK(trace == Trace{"noted", "cancelled"});
}

IO_TEST("a client that has only ended its side gets the reply of a slow method") {
  const rpc::Server server = usual_server();
  Connection link = co_await connect_over_loopback();
  Client client(link.client);
  const auto end_side = [&]() -> Task<> {
    co_await client.flush();
    link.client.shutdown_write();
  };
  const auto outcomes =
      co_await when_all(client.call<int>("nap", 400), end_side, server.serve(link.server));
  CHECK(std::get<0>(outcomes) == 400);
}

IO_TEST("a peer that is still reading a long reply is not idle") {
  rpc::Server server({.max_message = 2 * flood().size(), .idle_time = 800ms});
  server.bind("all", [] { return flood(); });
  Connection link = co_await connect_over_loopback();
  co_await link.client.write(
      "\x94\0\x01\xa3"
      "all\x90");
  const auto outcomes = co_await when_all(attempt(server.serve(std::move(link.server))),
                                          read_until_over(link.client, 3ms));
  CHECK(bool(std::get<0>(outcomes)));
  CHECK(std::get<1>(outcomes).bytes.ends_with(flood()));
}

IO_TEST("a client's destructor lets go of a borrowed socket, and wakes no other task") {
  Connection link = co_await connect_over_loopback();
  auto other = UnixStream::pair();
  const auto drop_client = [&]() -> Task<> {
    std::optional<Client> client(std::in_place, link.client);
    co_await sleep(1ms);
    send(other.first.native_handle(), "x", 1, 0);
    client.reset();
    CHECK(detail::this_thread.ready.empty());
  };
  co_await when_all(read_some(other.second), drop_client);
  co_await link.server.write("for the next reader");
  const std::string got = co_await read_some(link.client);
  CHECK(got == "for the next reader");
}

TEST_CASE("an idle client may move between loops, and be destroyed on any") {
  const rpc::Server server = usual_server();
  run({.threads = 2}, [&]() -> Task<> {
    for (std::size_t round = 0; round < 40; ++round) {
      Connection link = co_await connect_over_loopback();
      const auto use = [&]() -> Task<> {
        std::optional<Client> client;
        round % 4 < 2 ? client.emplace(link.client) : client.emplace(std::move(link.client));
        for (std::size_t loop = 0; loop < 3; ++loop) {
          const int sum =
              co_await on_loop(loop % 2, [&] { return client->call<int>("add", 1, 2); });
          CHECK(sum == 3);
        }
        co_await on_loop(round % 2, [&] { client.reset(); });
        link.client.close();
      };
      co_await when_all(server.serve(link.server), use);
    }
  });
}

TEST_SUITE_BEGIN("neovim");

IO_TEST("our client calls Neovim") {
  const Neovim neovim;
  Client editor(co_await neovim.connect());
  co_await times(100, [&](int n) -> Task<> {
    const int square = co_await editor.call<int>("nvim_eval", fmt::format("{0} * {0}", n));
    CHECK(square == n * n);
  });

  const Trace lines{"één", "", patterned(200'000)};
  const auto buffer = co_await editor.call<msgpack::object_handle>("nvim_get_current_buf");
  co_await editor.notify("nvim_buf_set_lines", buffer, 0, -1, true, lines);
  const auto stored = co_await editor.call<Trace>("nvim_buf_get_lines", buffer, 0, -1, true);
  CHECK((stored == lines));

  co_await editor.call("nvim_set_var", "whole", 2.0);
  const auto shown = co_await editor.call<std::string>("nvim_eval", "string(g:whole)");
  CHECK(shown == "2.0");

  const Result<> unknown = co_await attempt(editor.call("no_such_method"));
  CHECK(mentions(unknown.message(), "Invalid method"));

  const auto slow = co_await timeout(1ms, lua<int>(editor, "vim.loop.sleep(100) return 1"));
  if (!slow.timed_out()) CHECK(slow.value() == 1);
  const int next = co_await lua<int>(editor, "return 2");
  CHECK(next == 2);

  const auto kill = [&]() -> Task<> {
    co_await editor.flush();
    neovim.kill();
  };
  const auto [lost, killed] =
      co_await when_all(attempt(lua<void>(editor, "vim.loop.sleep(60000)")), kill);
  CHECK((lost.error() == Errc::closed || lost.error() == std::errc::connection_reset));
}

IO_TEST("Neovim calls our server") {
  Trace notes;
  rpc::Server server = usual_server();
  server.bind("note", [&](std::string text) { notes.push_back(std::move(text)); });
  server.bind("ask_back", [](Client& caller) { return caller.call<int>("nvim_eval", "6 * 7"); });
  auto listener = TcpListener::bind("127.0.0.1:0");
  const std::string script = fmt::format("local port = {}", listener.address().port()) + R"(
    local leat = vim.fn.sockconnect('tcp', '127.0.0.1:' .. port, {rpc = true})
    local value = {text = 'é', list = {1, -2, 0.5, true}}
    vim.rpcnotify(leat, 'note', 'hello')
    local results = {
      select(2, pcall(vim.rpcrequest, leat, 'absent')),
      select(2, pcall(vim.rpcrequest, leat, 'add', 1, 'two')),
      tostring(vim.rpcrequest(leat, 'add', 40, 2)),
      tostring(vim.rpcrequest(leat, 'nap', 3)),
      tostring(vim.rpcrequest(leat, 'ask_back')),
      tostring(vim.deep_equal(vim.rpcrequest(leat, 'echo', value), value)),
    }
    return results)";

  const Neovim neovim;
  Client editor(co_await neovim.connect());
  const auto [served, results] =
      co_await when_any(serve_on(listener, server), lua<Trace>(editor, script));
  REQUIRE(results.value().size() == 6);
  CHECK(mentions(results->at(0), "there is no method 'absent'"));
  CHECK(mentions(results->at(1), "argument 2"));
  CHECK(Trace(results->begin() + 2, results->end()) == Trace{"42", "3", "42", "true"});
  CHECK(notes == Trace{"hello"});
}

TEST_SUITE_END();
