// Binding, and the addresses that sockets tell.

#include <malloc.h>

#include <fstream>

#include "support/backend_process.hpp"

using namespace leat;
using namespace support;

namespace {

bool machine_has_v6() {
  return bool(outcome_of([] { TcpListener::bind("[::1]:0"); }));
}

}  // namespace

IO_TEST("a Unix listener takes a dead server's path, and neither a live one's nor a file's") {
  const ScratchDirectory directory;
  const std::string path = directory / "socket";
  UnixListener::bind(path);
  auto second = UnixListener::bind(path);
  CHECK(error_of([&] { UnixListener::bind(path); }) == std::errc::address_in_use);
  const auto stray = co_await timeout(1ms, second.accept());
  CHECK(stray.timed_out());
  co_await UnixStream::connect(path);

  std::ofstream(directory / "file") << "precious";
  CHECK(error_of([&] { UnixListener::bind(directory / "file"); }) == std::errc::address_in_use);
  CHECK(std::filesystem::file_size(directory / "file") == 8);
}

IO_TEST("an IPv4 client of an IPv6 socket has its IPv4 address") {
  if (!machine_has_v6()) co_return;
  auto listener = TcpListener::bind("[::ffff:127.0.0.1]:0");
  const TcpStream client =
      co_await TcpStream::connect(Address("127.0.0.1", listener.address().port()));
  const TcpStream accepted = co_await listener.accept();
  CHECK(accepted.peer_address() == client.local_address());
  CHECK(accepted.local_address() == client.peer_address());
}

TEST_CASE("with v6_only, 0.0.0.0 and [::] can have one port") {
  if (!machine_has_v6()) return;
  const auto tcp = TcpListener::bind("[::]:0", {.v6_only = true});
  CHECK(!TcpListener::bind(Address("0.0.0.0", tcp.address().port())).address().is_v6());
  const auto udp = UdpSocket::bind("[::]:0", {.v6_only = true});
  CHECK(!UdpSocket::bind(Address("0.0.0.0", udp.address().port())).address().is_v6());
}

IO_TEST("a UDP socket on every address replies from the one that was asked") {
  for (const std::string& any : Trace{"0.0.0.0:0", "[::]:0"}) {
    if (any.starts_with('[') && !machine_has_v6()) continue;
    auto server = UdpSocket::bind(any);
    auto client = UdpSocket::bind("127.0.0.1:0");
    const Address asked("127.0.0.2", server.address().port());
    std::string room(8, ' ');
    co_await client.send_to("?", asked);
    const Datagram request = co_await server.receive_from(room);
    co_await server.reply("!", request);
    const Datagram answer = co_await client.receive_from(room);
    CHECK(request.from == client.address());
    CHECK(request.to.host() == "127.0.0.2");
    CHECK(answer.from == asked);
  }
}

TEST_CASE("the default max_connections follows the limit on descriptors") {
  CHECK(holds_in_child([] {
    const rlimit limit{200, 200};
    return setrlimit(RLIMIT_NOFILE, &limit) == 0 && ServeOptions().max_connections == 184;
  }));
}

IO_TEST("a Buffer of a few bytes holds little memory") {
  auto pair = UnixStream::pair();
  co_await pair.first.write("x");
  Buffer buffer = co_await pair.second.receive();
  CHECK(buffer.view() == "x");
  CHECK(malloc_usable_size(buffer.data()) < 100);
}
