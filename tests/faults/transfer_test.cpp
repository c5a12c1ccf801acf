// Under turbulence, data arrives whole, or a part of it arrives with a clear error.

#include <sys/socket.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <functional>

#include "support/backend_process.hpp"
#include "turbulence.hpp"

using namespace leat;
using namespace support;

namespace {

const std::string cargo = patterned(150'000);

/// Runs `body` under each seed, on rings of 2, 4 and 8 entries.
void under_turbulence(const std::vector<int>& errors, const std::function<Task<>()>& body) {
  const auto descriptors = open_descriptors();
  std::size_t upsets = 0;
  for (unsigned seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    UringOverride settings;
    settings->entries = 2U << seed % 3;
    const faults::Turbulence turbulence(seed, errors);
    // Only a run that hangs waits this long.
    const bool hung = run([&] { return timeout(20s, body()); }).timed_out();
    REQUIRE_FALSE(hung);
    upsets += faults::Turbulence::count();
  }
  CHECK(upsets > 24);
  CHECK(open_descriptors() == descriptors);
}

class CargoFile {
 public:
  CargoFile() { std::ofstream(path) << cargo; }

  ScratchDirectory folder;
  const std::string path = folder / "cargo";
};

/// Writes the cargo in every way that there is.
template <class S>
Task<> write_cargo(S& stream) {
  const std::string_view rest = cargo;
  co_await stream.write(rest.substr(0, 40'000));
  co_await stream.write(rest.substr(40'000, 3), rest.substr(0, 0), rest.substr(40'003, 59'997));
  Writer out(stream);
  for (std::size_t at = 100'000; at < rest.size(); at += 5000) {
    co_await out.write(rest.substr(at, 5000));
  }
  co_await out.flush();
}

/// Reads in both ways, with timeouts that cancel some of the reads.
template <class S>
Task<> read_cargo(S& stream, std::string& arrived) {
  while (true) {
    auto buffer =
        co_await timeout(std::chrono::microseconds(arrived.size() % 200), stream.receive());
    if (!buffer.timed_out()) arrived += buffer.value().view();
    const std::string more = co_await read_some(stream);
    if (more.empty()) co_return;
    arrived += more;
  }
}

template <class In, class Out>
Task<> check_carries(In& from, Out& to) {
  std::string arrived;
  co_await when_all(read_cargo(from, arrived), [&]() -> Task<> {
    co_await write_cargo(to);
    to.close();
  });
  CHECK(bool(arrived == cargo));
}

bool is_one_of(std::error_code code, const std::vector<int>& errors) {
  return code.category() == std::system_category() &&
         std::count(errors.begin(), errors.end(), code.value()) == 1;
}

/// A read that fails has taken nothing, so it may be tried again.
template <class S>
Task<std::string> read_in_spite_of(const std::vector<int>& errors, S& stream) {
  std::string arrived;
  while (true) {
    const Result<Buffer> buffer = co_await attempt(stream.receive());
    if (buffer && buffer->empty()) co_return arrived;
    if (buffer) arrived += buffer->view();
    if (!buffer) REQUIRE_MESSAGE(is_one_of(buffer.error(), errors), buffer.message());
  }
}

/// Goes on to the next piece only when `write(offset, size)` has succeeded, as a careful caller
/// would. Gives how far it got before the stream refused to go on.
template <class Write>
Task<std::size_t> write_in_spite_of(const std::vector<int>& errors, Write write) {
  constexpr std::size_t piece = 10'000;
  std::size_t written = 0;
  while (written < cargo.size()) {
    const Result<> result = co_await attempt(write(written, piece));
    if (result) {
      written += piece;
    } else if (result.error() == Errc::closed) {
      CHECK(mentions(result.message(), "an earlier write stopped part of the way"));
      break;
    } else {
      REQUIRE_MESSAGE(is_one_of(result.error(), errors), result.message());
    }
  }
  co_return written;
}

/// Nothing may be missing, and nothing may come twice.
template <class Write>
Task<> check_never_tears(const std::vector<int>& errors, UnixStream& from, UnixStream& to,
                         Write write) {
  std::size_t written = 0;
  const auto both = co_await when_all(read_in_spite_of(errors, from), [&]() -> Task<> {
    written = co_await write_in_spite_of(errors, write);
    to.shutdown_write();
  });
  CHECK(cargo.starts_with(std::get<0>(both)));
  CHECK(std::get<0>(both).size() >= written);
}

}  // namespace

TEST_CASE("short calls, EINTR and EAGAIN never show on TCP, Unix sockets or pipes") {
  under_turbulence({}, []() -> Task<> {
    Connection link = co_await connect_over_loopback();
    auto pair = UnixStream::pair();
    Pipe ends = leat::pipe();
    co_await when_all(check_carries(link.server, link.client),
                      check_carries(pair.first, pair.second),
                      check_carries(ends.read_end, ends.write_end));
  });
}

TEST_CASE("a pipe's reader may go at any point of a write, and no kernel raises SIGPIPE") {
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  under_turbulence({}, []() -> Task<> {
    Pipe ends = leat::pipe();
    const auto outcomes =
        co_await when_all(attempt(ends.write_end.write(flood())), [&]() -> Task<> {
          for (int reads = 0; reads < 3; ++reads) co_await ends.read_end.receive();
          co_await sleep(1ms);
          ends.read_end.close();
        });
    CHECK(std::get<0>(outcomes).error() == std::errc::broken_pipe);
  });
  std::signal(SIGPIPE, before);
}

TEST_CASE("short calls and EINTR never show on a file") {
  const ScratchDirectory folder;
  under_turbulence({}, [&]() -> Task<> {
    File out = co_await File::open(folder / "file", OpenMode::write);
    co_await write_cargo(out);
    co_await out.write_at(70'000, std::string_view(cargo).substr(70'000));
    co_await out.sync();

    File in = co_await File::open(folder / "file");
    std::string arrived;
    co_await read_cargo(in, arrived);
    CHECK(bool(arrived == cargo));
    const std::size_t size = co_await in.read_at(1, arrived);
    CHECK(bool(arrived.substr(0, size) == cargo.substr(1)));
  });
}

IO_TEST("the first sync of a new file syncs its folder too") {
  const ScratchDirectory folder;
  const std::size_t before = faults::folders_synced();
  File file = co_await File::open(folder / "file", OpenMode::create_new);
  co_await file.sync();
  CHECK(faults::folders_synced() == before + 1);
  co_await file.sync();
  CHECK(faults::folders_synced() == before + 1);
}

TEST_CASE("short calls, EINTR and EAGAIN never cut short a connection that is closing") {
  under_turbulence({}, []() -> Task<> {
    Connection link = co_await connect_over_loopback();
    co_await link.client.write("never read");
    CHECK(Writer(std::move(link.server)).try_write(cargo));
    co_await link.client.write("nor this");
    const std::string arrived = co_await read_to_end(link.client);
    CHECK(bool(arrived == cargo));
  });
}

TEST_CASE("a borrowing writer that is destroyed at any moment gives its peer all, or a reset") {
  unsigned round = 0;
  under_turbulence({}, [&]() -> Task<> {
    const CapturedLog log;
    Connection link = co_await connect_over_loopback();
    const auto send = [turns = round++ % 12](TcpStream stream) -> Task<> {
      Writer out(stream);
      co_await out.write(std::string_view(cargo).substr(0, 100'000));
      co_await out.write(std::string_view(cargo).substr(100'000));
      for (unsigned turn = 0; turn < turns; ++turn) co_await yield();
    };
    const auto outcomes =
        co_await when_all(read_until_over(link.client), send(std::move(link.server)));
    const Arrival& got = std::get<0>(outcomes);
    CHECK(cargo.starts_with(got.bytes));
    CHECK((got.error ? got.error == std::errc::connection_reset : got.bytes == cargo));
    CHECK(log.lines.size() == (got.error ? 1 : 0));
  });
}

TEST_CASE("EINTR and EAGAIN neither lose nor repeat a datagram") {
  under_turbulence({}, []() -> Task<> {
    auto socket = UdpSocket::bind(Address("127.0.0.1:0"));
    for (int index = 0; index < 20; ++index) {
      const std::string sent = std::to_string(index);
      std::string room(8, ' ');
      const auto both =
          co_await when_all(socket.receive_from(room), socket.send_to(sent, socket.address()));
      CHECK(room.substr(0, std::get<0>(both).size) == sent);
    }
  });
}

TEST_CASE_FIXTURE(CargoFile, "send_file goes on when room comes just after the socket was full") {
  under_turbulence({}, [&]() -> Task<> {
    const File file = co_await File::open(path);
    Connection link = co_await connect_over_loopback();
    const auto both = co_await when_all(read_to_end(link.server), [&]() -> Task<> {
      for (std::size_t at = 0; at < cargo.size(); at += 5000) {
        co_await link.client.send_file(file, at, 5000);
      }
      link.client.shutdown_write();
    });
    CHECK(bool(std::get<0>(both) == cargo));
  });
}

TEST_CASE("a write that fails part of the way is never followed by another") {
  const std::vector errors{ENOMEM, ENOBUFS, ENOSPC};
  under_turbulence(errors, [&]() -> Task<> {
    auto pair = UnixStream::pair();
    co_await check_never_tears(errors, pair.first, pair.second, [&](auto at, auto size) {
      return pair.second.write(std::span(cargo).subspan(at, size));
    });
  });
}

TEST_CASE_FIXTURE(CargoFile,
                  "a send_file that fails part of the way is never followed by another") {
  const std::vector errors{ENOMEM, EIO};
  under_turbulence(errors, [&]() -> Task<> {
    const File file = co_await File::open(path);
    auto pair = UnixStream::pair();
    co_await check_never_tears(errors, pair.first, pair.second, [&](auto at, auto size) {
      return pair.second.send_file(file, at, size);
    });
  });
}

TEST_CASE("a full disk is an error, and leaves no gap in the file") {
  const ScratchDirectory folder;
  const std::vector errors{ENOSPC};
  under_turbulence(errors, [&]() -> Task<> {
    File file = co_await File::open(folder / "file", OpenMode::write);
    const std::size_t written = co_await write_in_spite_of(
        errors, [&](auto at, auto size) { return file.write(std::span(cargo).subspan(at, size)); });
    file = co_await File::open(folder / "file");
    const std::string kept = co_await read_to_end(file);
    CHECK(cargo.starts_with(kept));
    CHECK(kept.size() >= written);
  });
}

TEST_CASE("a save that meets a full disk leaves the old content or the new, and no draft") {
  const ScratchDirectory folder;
  const std::string path = folder / "file";
  const std::string fresh(std::string_view(cargo).substr(0, 1000));
  under_turbulence({ENOSPC}, [&]() -> Task<> {
    std::ofstream(path) << "old";
    const std::size_t synced_before = faults::folders_synced();
    const Result<> saved = co_await attempt(File::save(path, fresh));
    File file = co_await File::open(path);
    const std::string kept = co_await read_to_end(file);
    CHECK((kept == fresh || (!saved && kept == "old")));
    CHECK((saved ? faults::folders_synced() > synced_before
                 : saved.error() == std::errc::no_space_on_device));
    CHECK(std::distance(std::filesystem::directory_iterator(folder / "."), {}) == 1);
  });
}

TEST_CASE("a reset at any call is an error that names the peer, and never looks like the end") {
  const CapturedLog log;
  under_turbulence({ECONNRESET}, []() -> Task<> {
    Connection link = co_await connect_over_loopback();
    const Result<> result = co_await attempt(check_carries(link.server, link.client));
    if (result) co_return;
    CHECK(result.error() == std::errc::connection_reset);
    CHECK(mentions(result.message(), "127.0.0.1:"));
  });
}

TEST_CASE("serve outlasts every error of accept, and loses no client") {
  const CapturedLog log;
  const std::vector errors{EMFILE, ENFILE, ECONNABORTED, EPERM, ETIMEDOUT, EOPNOTSUPP};
  under_turbulence(errors, []() -> Task<> {
    auto listener = TcpListener::bind("127.0.0.1:0");
    const Ints clients(16);
    co_await when_any(listener.serve(echo), when_all(clients, [&](int) -> Task<> {
                        TcpStream stream = co_await TcpStream::connect(listener.address());
                        co_await stream.write("hello");
                        stream.shutdown_write();
                        const std::string reply = co_await read_to_end(stream);
                        CHECK(reply == "hello");
                      }));
  });
}

TEST_CASE("serve outlasts a kernel that is short of memory") {
  const CapturedLog log;
  under_turbulence({ENOMEM, ENOBUFS, ENOSPC}, []() -> Task<> {
    auto listener = TcpListener::bind("127.0.0.1:0");
    const auto visit = [&]() -> Task<bool> {
      TcpStream stream = co_await TcpStream::connect(listener.address());
      co_await stream.write("!");
      const std::string reply = co_await read_some(stream);
      co_return reply == "!";
    };
    const auto outcomes = co_await when_any(listener.serve(echo), [&]() -> Task<> {
      for (int answered = 0; answered < 5;) {
        const Result<bool> result = co_await attempt(visit());
        if (result && *result) ++answered;
      }
    });
    CHECK(std::get<1>(outcomes).has_value());
  });
}
