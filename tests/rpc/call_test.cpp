// Types, errors and notifications.

#include <memory>

#include "fixture.hpp"

using namespace leat;
using namespace support;
using rpc::Client;

namespace {

struct Order {
  std::string item;
  Ints sizes;
  std::optional<double> price;
  MSGPACK_DEFINE_MAP(item, sizes, price)
  bool operator==(const Order&) const = default;
};

struct Point {
  int x;
  int y = 7;
  std::optional<int> z;
  MSGPACK_DEFINE_MAP(x, y, z)
};

struct Route {
  Point start;
  std::vector<std::optional<Point>> stops;
  MSGPACK_DEFINE(start, stops)
};

Order add_size(Order order, int size) {
  order.sizes.push_back(size);
  return order;
}

}  // namespace

SIMULATED_TEST("functions and coroutines take and give users' own types") {
  rpc::Server server = usual_server();
  server.bind("add_size", add_size);
  server.bind("count", [count = std::make_unique<int>(0)]() mutable { return ++*count; });
  server.bind("slowly", [](std::string_view text) -> Task<std::string> {
    co_await sleep(1s);
    co_return std::string(text);
  });
  co_await with_client(server, [](Client& client) -> Task<> {
    const Order order{"tea", {1}, 2.5};
    const Order larger = co_await client.call<Order>("add_size", order, 2);
    CHECK(larger == Order{"tea", {1, 2}, 2.5});

    // The later calls overwrite the input that the first one's argument came in.
    const auto [text, sum, nothing] = co_await when_all(
        client.call<std::string>("slowly", "kept"),
        [&]() -> Task<int> {
          co_await client.call("count");
          co_await client.call("echo", std::string(100, 'x'));
          co_return co_await client.call<int>("count");
        },
        client.call("nap", 1));
    CHECK(text == "kept");
    CHECK(sum == 2);

    const auto any = co_await client.call<msgpack::object_handle>("echo", order);
    co_await client.call("add", 1, 2);
    CHECK(any->as<Order>() == order);
  });
}

SIMULATED_TEST("a call that goes wrong says why, and the connection carries on") {
  rpc::Server server = usual_server();
  server.bind("fail_later", [](const std::string& text) -> Task<> {
    co_await sleep(1s);
    throw rpc::MethodError(text);
  });
  co_await with_client(server, [](Client& client) -> Task<> {
    const auto refused = [](detail::Fallible<> call, std::string_view cause) -> Task<> {
      const Result<> result = co_await attempt(std::move(call));
      CHECK(result.error() == rpc::Errc::remote);
      CHECK_MESSAGE(mentions(result.message(), cause), result.message());
    };
    co_await refused(client.call("ad", 1, 2), "call ad: 'there is no method 'ad''");
    co_await refused(client.call("add", 1), "expected 2, got 1");
    co_await refused(client.call("add", 1, 2, 3), "expected 2, got 3");
    co_await refused(client.call("add", 1, "two"), "argument 2, 'two',");
    co_await refused(client.call("add", 1LL << 40, 1), "argument 1, 1099511627776,");
    co_await refused(client.call("nap", 1.0), "argument 1, the float 1,");
    co_await refused(client.call("fail", "oh\nno"), "oh\\nno");
    co_await refused(client.call("fail_later", "too late"), "too late");

    const auto mistyped = co_await attempt(client.call<std::string>("add", 1, 2));
    CHECK(mistyped.error() == Errc::malformed);
    try {
      co_await client.call("fail", "as sent");
      FAIL("nothing was thrown");
    } catch (const rpc::RemoteError& error) {
      CHECK(error.object().as<std::string>() == "as sent");
    }
    const int sum = co_await client.call<int>("add", 1, 2);
    CHECK(sum == 3);
  });
}

SIMULATED_TEST("notifications and calls start in order, and a failed notification is logged") {
  const CapturedLog log;
  Ints seen;
  rpc::Server server = usual_server();
  server.bind("note", [&](int number) { seen.push_back(number); });
  server.bind("note_slowly", [&](int number) -> Task<> {
    seen.push_back(number);
    co_await sleep(1s);
  });
  co_await with_client(server, [](Client& client) -> Task<> {
    co_await client.notify("note_slowly", 1);
    co_await client.notify("note", 2);
    co_await client.notify("fail", "unheard");
    co_await client.notify("absent");
    co_await client.notify("note_slowly", 3);
    co_await client.call("note", 4);
  });
  CHECK(seen == Ints{1, 2, 3, 4});
  CHECK(log.lines == Trace{"warning: an RPC notification failed: fail: unheard",
                           "warning: an RPC notification failed: there is no method 'absent'"});
}

SIMULATED_TEST("a method can call back, past the bound on calls, if the caller serves") {
  rpc::Server server({.max_in_flight = 2});
  server.bind("ask", [](Client& caller, int n) { return caller.call<int>("add", n, n); });
  const rpc::Server callee = usual_server();
  co_await with_client(server, [&](Client& client) -> Task<> {
    const Result<> unserved = co_await attempt(client.call("ask", 1));
    CHECK(mentions(unserved.message(), "serves no methods"));

    int total = 0;
    const auto ask = [&](int n) -> Task<> {
      const int twice = co_await client.call<int>("ask", n);
      total += twice;
    };
    co_await when_any(callee.serve(client), times(20, ask));
    CHECK(total == 380);
  });
}

SIMULATED_TEST("misuse is a clear error") {
  rpc::Server server = usual_server();
  CHECK(error_of([&] { server.bind("add", add_size); }) == Errc::misuse);
  auto ends = stream_pair();
  CHECK(error_of([&] { return Client(ends.first, {.max_in_flight = 0}); }) == Errc::misuse);
  Client client(ends.first);
  const auto twice = co_await attempt(when_all(server.serve(client), server.serve(client)));
  CHECK(twice.error() == Errc::misuse);
}

SIMULATED_TEST("only the text of an rpc error reaches the peer, and any other is logged") {
  const CapturedLog log;
  rpc::Server server;
  server.bind("now", [] { throw std::runtime_error("secret"); });
  server.bind("later", [] { return throw_after(1s, "secret"); });
  co_await with_client(server, [](Client& client) -> Task<> {
    for (const std::string& method : Trace{"now", "later"}) {
      const Result<> result = co_await attempt(client.call(method));
      CHECK(mentions(result.message(), "'the method failed'"));
    }
  });
  CHECK(log.lines == Trace{"warning: an RPC call failed: now: secret",
                           "warning: an RPC call failed: later: secret"});
}

SIMULATED_TEST(
    "a missing field is an error that names it, unless it is optional or has a default") {
  using Map = std::map<std::string, int>;
  rpc::Server server = usual_server();
  server.bind("sum", [](Point point) { return point.x + point.y + point.z.value_or(0); });
  server.bind("count", [](const Route& route) { return route.stops.size(); });
  co_await with_client(server, [](Client& client) -> Task<> {
    const Map empty;
    const Map enough{{"x", 1}};
    const int sum = co_await client.call<int>("sum", enough);
    const int count = co_await client.call<int>("count", std::tuple(enough));
    CHECK(sum == 8);
    CHECK(count == 0);

    const Result<> flat = co_await attempt(client.call("sum", empty));
    const Result<> nested =
        co_await attempt(client.call("count", std::tuple(enough, std::vector(1, empty))));
    const Result<> short_array = co_await attempt(client.call("count", Ints()));
    const Result<Point> result = co_await attempt(client.call<Point>("echo", empty));
    CHECK(mentions(flat.message(), "argument 1 lacks the field 'x'"));
    CHECK(mentions(nested.message(), "argument 1 lacks the field 'x'"));
    CHECK(mentions(short_array.message(), "argument 1 lacks the field '1'"));
    CHECK(result.error() == Errc::malformed);
    CHECK(mentions(result.message(), "the result lacks the field 'x'"));
  });
}

SIMULATED_TEST("a client that is not served refuses a call, though it has none pending") {
  auto ends = stream_pair();
  const Client idle(ends.first);
  Client caller(ends.second);
  const Result<> result = co_await attempt(caller.call("add", 1, 2));
  CHECK(mentions(result.message(), "serves no methods"));
}

TEST_CASE("a client may outlive a simulation, and go on in another") {
  auto ends = stream_pair();
  Client client(ends.first);
  const rpc::Server server = usual_server();
  for (unsigned seed = 1; seed <= 5; ++seed) {
    const auto outcomes = simulate({.seed = seed}, [&] {
      return when_any(server.serve(ends.second), client.call<int>("add", 1, 2));
    });
    CHECK(std::get<1>(outcomes) == 3);
  }
}
