#include "support/backend.hpp"

using namespace leat;
using namespace support;

static_assert(Stream<AnyStream>);

namespace {

/// Has neither `receive` nor `write`.
struct OnlyRead {
  auto read(std::span<char> room) { return stream.read(room); }
  MemoryStream& stream;
};

}  // namespace

IO_TEST("an AnyStream owns an rvalue and borrows an lvalue, of any type") {
  Connection link = co_await connect_over_loopback();
  const Address server_address = link.client.peer_address();
  AnyStream owner = std::move(link.client);
  {
    AnyStream borrower(owner);
    CHECK(!borrower.owns_stream());
    CHECK(borrower.peer_address() == server_address);
    co_await borrower.write("one ");
  }
  co_await owner.write("two");
  owner = {};
  AnyStream other(link.server);
  const std::string got = co_await read_to_end(other);
  CHECK(got == "one two");
}

SIMULATED_TEST("an AnyStream stands in for receive, and refuses what its stream cannot do") {
  auto pair = stream_pair();
  AnyStream stream = OnlyRead{pair.first};
  co_await pair.second.write("bytes");
  const Buffer got = co_await stream.receive();
  const Result<> written = co_await attempt(stream.write("x"));
  CHECK(got.view() == "bytes");
  CHECK(written.error() == Errc::misuse);
  CHECK(stream.native_handle() == -1);

  stream = {};
  const Result<Buffer> late = co_await attempt(stream.receive());
  CHECK(late.error() == Errc::closed);
}
