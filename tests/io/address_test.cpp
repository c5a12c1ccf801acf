#include <future>

#include "support/backend_process.hpp"

using namespace leat;
using namespace support;

namespace {

/// Answers every lookup, for its own lifetime, so that no name server is asked.
struct FakeResolver {
  explicit FakeResolver(detail::Resolver answer) { detail::resolver() = std::move(answer); }
  FakeResolver(const FakeResolver&) = delete;
  FakeResolver& operator=(const FakeResolver&) = delete;
  ~FakeResolver() { detail::resolver() = nullptr; }
};

bool has_ipv6() {
  return static_cast<bool>(outcome_of([] { TcpListener::bind("[::1]:0"); }));
}

}  // namespace

TEST_CASE("an address prints as it is written") {
  for (const char* text : {"127.0.0.1:80", "0.0.0.0:0", "[::1]:65535", "[fe80::1%1]:443"}) {
    CHECK(fmt::format("{}", Address(text)) == text);
  }
  CHECK(Address(" LocalHost:80\n") == Address("127.0.0.1", 80));
  CHECK(Address("[::1]:8").host() == "::1");
  CHECK(Address() == Address("0.0.0.0:0"));
}

TEST_CASE("a bad address is an error that says what is wrong") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "no port"},
      {"127.0.0.1", "no port"},
      {"[::1]", "no port"},
      {":80", "no host"},
      {"::1:80", "brackets"},
      {"127.0.0.1:65536", "0 to 65535"},
      {"127.0.0.1:-1", "0 to 65535"},
      {"127.0.0.1:80x", "0 to 65535"},
      {"127.0.0.256:80", "not an IP address"},
      {"http://localhost:80", "no scheme"},
  };
  for (const auto& [text, cause] : cases) {
    const Result<> outcome = outcome_of([&] { TcpListener::bind(text); });
    CHECK(outcome.error() == std::errc::invalid_argument);
    CHECK(mentions(outcome.message(), text));
    CHECK(mentions(outcome.message(), cause));
  }
}

IO_TEST("a port in use, and one that nobody listens on, are errors that name it") {
  auto listener = TcpListener::bind("127.0.0.1:0");
  const std::string address = listener.address().to_string();
  const Result<> taken = outcome_of([&] { TcpListener::bind(address); });
  CHECK(taken.error() == std::errc::address_in_use);
  CHECK(mentions(taken.message(), "bind to " + address));

  listener.close();
  const Result<TcpStream> refused = co_await attempt(TcpStream::connect(address));
  CHECK(refused.error() == std::errc::connection_refused);
  CHECK(mentions(refused.message(), "connect to " + address));
}

IO_TEST("localhost is looked up, and IPv6 works where the machine has it") {
  auto listener = TcpListener::bind("127.0.0.1:0");
  const TcpStream named =
      co_await TcpStream::connect(fmt::format("localhost:{}", listener.address().port()));
  CHECK(named.peer_address() == listener.address());
  if (!has_ipv6()) co_return;

  auto v6 = TcpListener::bind("[::1]:0");
  const TcpStream client = co_await TcpStream::connect(v6.address().to_string());
  const TcpStream server = co_await v6.accept();
  CHECK(server.peer_address() == client.local_address());
  CHECK(server.peer_address().is_v6());
}

IO_TEST("connect gets past addresses that refuse or stay silent") {
  auto listener = TcpListener::bind("127.0.0.3:0");
  const std::uint16_t port = listener.address().port();
  // With its backlog full, this one does not answer.
  auto silent = TcpListener::bind(Address("127.0.0.2", port), {.backlog = 0});
  const TcpStream filler = co_await TcpStream::connect(silent.address());
  auto refusing = TcpListener::bind(Address("127.0.0.4", port));
  refusing.close();

  const FakeResolver resolver([](const std::string&) {
    return std::vector{Address("127.0.0.4:0"), Address("127.0.0.2:0"), Address("127.0.0.3:0")};
  });
  const TcpStream stream = co_await TcpStream::connect(fmt::format("service.test:{}", port));
  CHECK(stream.peer_address() == listener.address());
}

TEST_CASE("a lookup that hangs holds up neither a timeout nor the end of run") {
  std::promise<void> release;
  const auto ended = std::make_shared<std::promise<void>>();
  {
    const FakeResolver resolver([ended, gate = release.get_future().share()](const std::string&) {
      gate.wait();
      ended->set_value();
      return std::vector{Address("127.0.0.1:0")};
    });
    CHECK(run([] { return timeout(50ms, resolve("slow.test:1")); }).timed_out());
  }
  release.set_value();
  ended->get_future().wait_for(5s);
}

IO_TEST("a lookup that fails is an error with its cause") {
  const FakeResolver resolver([](const std::string& host) {
    return detail::Error(std::make_error_code(std::errc::no_such_device), "look up " + host);
  });
  const Result<TcpStream> stream = co_await attempt(TcpStream::connect("missing.test:80"));
  CHECK(mentions(stream.message(), "look up missing.test"));
}

IO_TEST("datagrams keep their bounds and their sender, and a long one is marked") {
  auto server = UdpSocket::bind("127.0.0.1:0");
  auto client = UdpSocket::bind("127.0.0.1:0");
  std::string room(4, ' ');
  const auto silence = co_await timeout(1ms, server.receive_from(room));
  CHECK(silence.timed_out());

  co_await client.send_to("ab", server.address());
  client.connect(server.address());
  co_await client.send("");
  co_await client.send("too long");
  const Datagram first = co_await server.receive_from(room);
  CHECK(room.substr(0, first.size) == "ab");
  CHECK(first.from == client.address());
  CHECK(!first.truncated);
  const Datagram empty = co_await server.receive_from(room);
  CHECK(empty.size == 0);
  const Datagram cut = co_await server.receive_from(room);
  CHECK(cut.truncated);
  CHECK(room == "too ");
}
