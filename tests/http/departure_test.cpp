// What happens when a client leaves, and when it only seems to be slow.

#include <thread>

#include "talk.hpp"

using namespace support;
using http::Request;
using http::Response;
using leat::Task;
using leat::TcpStream;

namespace {

Task<> until(std::function<bool()> holds) {
  for (const Stopwatch watch; !holds() && watch.elapsed() < 30s;) co_await leat::sleep(1ms);
  CHECK(holds());
}

/// A server on a loopback port, whose handlers wait.
struct Waiting {
  Waiting() {
    router.get("/poll", [this](Request&) -> Task<Response> {
      co_await wait_for_release();
      co_return Response("news");
    });
    router.get("/events", [this](Request&) {
      return Response::stream([this](http::BodyWriter& out) -> Task<> {
        co_await out.write("first");
        co_await wait_for_release();
        co_await out.write("news");
      });
    });
    router.post("/order", [this](Request& request) -> Task<Response> {
      ++begun;
      co_await request.wait_for_disconnect();
      CHECK(request.disconnected());
      orders.push_back(co_await request.body());
      co_await released.wait();
      co_return Response();
    });
    router.get("/broken", [](Request&) {
      return Response::stream([](http::BodyWriter& out) -> Task<> {
        co_await out.write("part");
        throw std::runtime_error("lost");
      });
    });
    router.post("/echo", sample_routes());
  }

  Task<> wait_for_release() {
    ++begun;
    const Witness witness(ended, "ended");
    co_await released.wait();
  }

  void run(const std::function<Task<>()>& client, const http::Limits& limits = {}) {
    http::Server server(router, limits);
    leat::run([&] { return leat::when_any(server.serve(listener, serving), client()); });
  }

  Task<TcpStream> send(std::string bytes) const {
    TcpStream stream = co_await TcpStream::connect(listener.address());
    co_await stream.write(bytes);
    co_return stream;
  }

  http::Router router;
  leat::ServeOptions serving;
  leat::TcpListener listener = leat::TcpListener::bind("127.0.0.1:0");
  leat::Event released;
  std::size_t begun = 0;
  Trace ended;
  Trace orders;
};

}  // namespace

TEST_CASE_FIXTURE(Waiting, "a client that leaves long after its FIN is noticed, and observed") {
  std::optional<http::Outcome> outcome;
  router.use([&](Request& request, const http::Handler& next) {
    request.on_end([&](const http::Outcome& given) { outcome = given; });
    return next(request);
  });
  http::Server server(router);
  converse(server, [](leat::MemoryStream& stream) -> Task<> {
    co_await stream.write(request("GET /poll"));
    stream.shutdown_write();
    co_await leat::sleep(10s);
    stream.close();
  });
  CHECK(ended.size() == 1);
  CHECK(outcome.value().status == 0);
}

TEST_SUITE_BEGIN("http sockets");

TEST_CASE_FIXTURE(Waiting, "a GET's handler or a producer is cancelled when its client leaves") {
  const CapturedLog log;
  run([&]() -> Task<> {
    const auto before = open_descriptors();
    std::vector<TcpStream> clients;
    for (int n = 0; n < 4; ++n) {
      clients.push_back(co_await send(request("GET /poll")));
      clients.push_back(co_await send(post("/echo", "") + request("GET /poll") + request("GET /")));
      clients.push_back(co_await send(request("GET /events")));
    }
    co_await until([&] { return begun == clients.size(); });
    for (std::size_t n = 0; n < clients.size(); n += 2) clients[n].abort();
    clients.clear();
    co_await until([&] { return ended.size() == begun && open_descriptors() == before; });
  });
  CHECK(log.lines.empty());
}

TEST_CASE_FIXTURE(Waiting, "any other handler runs on, with its body and its place") {
  serving.max_connections = 1;
  run([&]() -> Task<> {
    const auto before = open_descriptors();
    const std::string body = patterned(100'000);
    TcpStream client = co_await send(post("/order", body));
    client.close();
    co_await until([&] { return orders.size() == 1 && open_descriptors() == before; });
    CHECK((orders == Trace{body}));

    TcpStream next = co_await send(post("/echo", "next"));
    const auto early = co_await leat::timeout(50ms, read_some(next));
    CHECK(early.timed_out());
    released.set();
    const std::string answer = co_await read_some(next);
    CHECK(answer.ends_with("next"));
  });
}

TEST_CASE_FIXTURE(Waiting, "a client that has only closed its sending side gets its responses") {
  run([&]() -> Task<> {
    TcpStream polling = co_await send(request("GET /poll") + post("/echo", "next"));
    TcpStream listening = co_await send(request("GET /events"));
    polling.shutdown_write();
    listening.shutdown_write();
    std::string polled = co_await read_some(polling);
    std::string heard;
    while (!heard.ends_with("first\r\n0")) heard += co_await read_some(listening);
    released.set();
    polled += co_await read_to_end(polling);
    heard += co_await read_to_end(listening);

    const Answers answers = split_answers(polled);
    REQUIRE(statuses(answers) == Ints{200, 200});
    CHECK(answers[0].body + answers[1].body == "newsnext");
    CHECK(heard.ends_with("04\r\nnews\r\n0\r\n\r\n"));
  });
}

TEST_CASE_FIXTURE(Waiting, "a producer that fails resets an HTTP/1.0 client") {
  const CapturedLog log;
  const auto expect_reset = [&]() -> Task<> {
    TcpStream client = co_await send("GET /broken HTTP/1.0\r\n\r\n");
    const Arrival got = co_await read_until_over(client);
    CHECK(got.error == std::errc::connection_reset);
  };
  run(expect_reset);

  http::Server server(router);
  const auto lend = [&](TcpStream& stream) { return server.serve_stream(stream); };
  leat::run([&] { return leat::when_any(listener.serve(lend), expect_reset); });
}

TEST_CASE_FIXTURE(Waiting, "a client is not blamed for the time that the server stood still") {
  constexpr auto limit = 500ms;
  run(
      [&]() -> Task<> {
        const std::string whole = post("/echo", "body");
        std::vector<std::pair<TcpStream, std::string>> clients;
        for (const std::size_t sent : {std::size_t{10}, whole.size() - 3}) {
          TcpStream stream = co_await send(whole.substr(0, sent));
          clients.emplace_back(std::move(stream), whole.substr(sent));
        }
        co_await leat::sleep(20ms);
        for (auto& [stream, rest] : clients)
          CHECK(::write(stream.native_handle(), rest.data(), 1) == 1);
        std::this_thread::sleep_for(limit + 100ms);
        co_await leat::sleep(20ms);
        for (auto& client : clients) co_await client.first.write(client.second.substr(1));
        for (auto& client : clients) {
          const std::string answer = co_await read_some(client.first);
          CHECK(answer.ends_with("\r\n\r\nbody"));
        }
      },
      {.header_time = limit, .transfer_time = limit});
}

TEST_SUITE_END();
