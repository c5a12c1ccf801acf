#include <fcntl.h>
#include <sys/stat.h>

#include "support/backend_process.hpp"

using namespace leat;
using namespace support;

namespace {

Task<File> file_holding(std::string path, std::string_view bytes) {
  File file = co_await File::open(path, OpenMode::write);
  co_await file.write(bytes);
  co_return co_await File::open(std::filesystem::path(path));
}

}  // namespace

IO_TEST("a file is read and written at offsets, and read_at is short only at the end") {
  const ScratchDirectory directory;
  File file = co_await File::open(directory / "f", OpenMode::update);
  co_await when_all(file.write_at(6, "world"), file.write_at(0, "hello "));
  co_await file.sync();
  CHECK(file.size() == 11);
  CHECK(fcntl(file.native_handle(), F_GETFD) == FD_CLOEXEC);

  // Without the cache, epoll has to use the pool.
  posix_fadvise(file.native_handle(), 0, 0, POSIX_FADV_DONTNEED);
  std::string room(8, '.');
  const std::size_t tail = co_await file.read_at(6, room);
  const std::size_t past = co_await file.read_at(100, room);
  CHECK(tail == 5);
  CHECK(past == 0);
  CHECK(room == "world...");
  const Result<std::size_t> absurd = co_await attempt(file.read_at(UINT64_MAX, room));
  CHECK(absurd.error() == std::errc::invalid_argument);
}

IO_TEST("a file is a stream, and can be appended to, renamed and removed") {
  const ScratchDirectory directory;
  co_await file_holding(directory / "old", "one\n");
  File log = co_await File::open(directory / "old", OpenMode::append);
  co_await when_all(log.write("two", "\n"), log.write("three"));
  co_await File::rename(directory / "old", directory / "new");

  File file = co_await File::open(directory / "new");
  const std::string all = co_await read_to_end(file);
  CHECK(all == "one\ntwo\nthree");
  const Result<File> twice = co_await attempt(File::open(directory / "new", OpenMode::create_new));
  CHECK(twice.error() == std::errc::file_exists);
  co_await File::remove(directory / "new");
  CHECK(!std::filesystem::exists(directory / "new"));
}

IO_TEST("save replaces a file whole, through a link, and keeps its permissions") {
  namespace fs = std::filesystem;
  const ScratchDirectory directory;
  co_await File::save(directory / "f", "the old content");
  fs::permissions(directory / "f", fs::perms(0660));
  fs::create_symlink("f", directory / "link");
  File before = co_await File::open(directory / "f");
  co_await when_all(File::save(directory / "link", "new"), File::save(directory / "link", "new"));
  File after = co_await File::open(directory / "f");
  const std::string old_content = co_await read_to_end(before);
  const std::string new_content = co_await read_to_end(after);
  CHECK(old_content == "the old content");
  CHECK(new_content == "new");
  CHECK(fs::status(directory / "f").permissions() == fs::perms(0660));
  CHECK(fs::is_symlink(directory / "link"));
  CHECK(std::distance(fs::directory_iterator(directory / "."), {}) == 2);

  const Result<> homeless = co_await attempt(File::save(directory / "none/f", "x"));
  CHECK(homeless.error() == std::errc::no_such_file_or_directory);
  CHECK(mentions(homeless.message(), "save " + directory / "none/f"));
  REQUIRE(mkfifo((directory / "pipe").c_str(), 0600) == 0);
  const Result<> irregular = co_await attempt(File::save(directory / "pipe", "x"));
  CHECK(irregular.error() == Errc::misuse);
}

IO_TEST("a file's errors name the operation and the path") {
  const ScratchDirectory directory;
  const Result<File> missing = co_await attempt(File::open(directory / "none"));
  CHECK(missing.error() == std::errc::no_such_file_or_directory);
  CHECK(mentions(missing.message(), "open " + directory / "none"));

  File file = co_await file_holding(directory / "f", "x");
  const Result<> written = co_await attempt(file.write("y"));
  CHECK(mentions(written.message(), "write to " + directory / "f"));
  const Result<File> cut = co_await attempt(File::open(directory / "f" + '\0' + "more"));
  CHECK(cut.error() == std::errc::invalid_argument);

  File full = co_await File::open("/dev/full", OpenMode::update);
  const Result<> no_space = co_await attempt(full.write("x"));
  CHECK(no_space.error() == std::errc::no_space_on_device);
}

IO_TEST("10,000 opens that are started and cancelled leak no descriptor") {
  const ScratchDirectory directory;
  co_await file_holding(directory / "f", "x");
  const auto before = open_descriptors();
  const Ints batch(50);
  for (int round = 0; round < 200; ++round) {
    co_await timeout(std::chrono::microseconds(round),
                     when_all(batch, [&](int) { return File::open(directory / "f"); }));
  }
  CHECK(open_descriptors() == before);
}

IO_TEST("a file that is closed under its reads ends each of them once") {
  const ScratchDirectory directory;
  File file = co_await file_holding(directory / "f", flood());
  std::string room(flood().size(), ' ');
  const auto outcomes = co_await when_all(attempt(file.read_at(0, room)), [&] { file = File(); });
  const Result<std::size_t>& read = std::get<0>(outcomes);
  CHECK((read ? room == flood() : read.error() == Errc::closed));
}

IO_TEST("a named pipe opens without its writer, and waits for one") {
  const ScratchDirectory directory;
  REQUIRE(mkfifo((directory / "fifo").c_str(), 0600) == 0);
  File in = co_await File::open(directory / "fifo");
  const auto silence = co_await timeout(1ms, in.receive());
  CHECK(silence.timed_out());
  const auto send = [&]() -> Task<> {
    File out = co_await File::open(directory / "fifo", OpenMode::write);
    co_await out.write(flood().substr(0, 200'000));
  };
  const auto both = co_await when_all(read_to_end(in), send);
  CHECK((std::get<0>(both) == flood().substr(0, 200'000)));
}

TEST_CASE("send_file takes its turn among the writes, whether or not the socket blocks") {
  for (const int flags : {O_NONBLOCK, 0}) {
    run([&]() -> Task<> {
      const ScratchDirectory directory;
      const File file = co_await file_holding(directory / "f", flood());
      Connection link = co_await connect_over_loopback();
      fcntl(link.server.native_handle(), F_SETFL, flags);
      TcpStream out = TcpStream::adopt(dup(link.server.native_handle()));
      const auto send = [&]() -> Task<> {
        co_await when_all(out.write("<"), out.send_file(file), out.send_file(file, 1001, 4),
                          out.write(">"));
        out.shutdown_write();
      };
      const auto both = co_await when_all(read_to_end(link.client), send);
      CHECK((std::get<0>(both) == "<" + flood() + "1001>"));
    });
  }
}

IO_TEST("send_file fails, with no signal, past the file's end and to a peer that has gone") {
  const ScratchDirectory directory;
  const File file = co_await file_holding(directory / "f", "short");
  auto first = UnixStream::pair();
  const Result<> past = co_await attempt(first.first.send_file(file, 0, 100));
  CHECK(past.error() == Errc::truncated);

  auto second = UnixStream::pair();
  second.second.close();
  const Result<> gone = co_await attempt(second.first.send_file(file));
  CHECK(gone.error() == std::errc::broken_pipe);
}

IO_TEST("send_file to a peer that does not read can be timed out") {
  const ScratchDirectory directory;
  const File file = co_await file_holding(directory / "f", flood());
  auto pair = UnixStream::pair();
  const auto stuck = co_await timeout(20ms, pair.first.send_file(file));
  CHECK(stuck.timed_out());
}

IO_TEST("other tasks run while a folder is synced") {
  const ScratchDirectory directory;
  File folder = co_await File::open(directory / ".");
  Trace order;
  const auto sync = [&]() -> Task<> {
    co_await folder.sync();
    order.emplace_back("synced");
  };
  co_await when_all(sync, [&] { order.emplace_back("other"); });
  CHECK(order == Trace{"other", "synced"});
}

IO_TEST("a log whose last record is torn can be cut back and appended to") {
  const ScratchDirectory directory;
  File in = co_await file_holding(directory / "f", "one\ntw");
  File log = co_await File::open(directory / "f", OpenMode::append);
  co_await log.resize(4);
  co_await log.write("two\n");
  const std::string all = co_await read_to_end(in);
  CHECK(all == "one\ntwo\n");

  const Result<> read_only = co_await attempt(in.resize(0));
  CHECK(mentions(read_only.message(), "resize " + directory / "f"));
  log.close();
  const Result<> closed = co_await attempt(log.resize(0));
  CHECK(closed.error() == Errc::closed);
}

IO_TEST("reading goes on from a reader's position, after a seek") {
  const ScratchDirectory directory;
  File file = co_await File::open(directory / "f", OpenMode::update);
  co_await file.write("one\r\ntwo\n");
  CHECK(file.position() == 9);
  file.seek(0);
  Reader before(file);
  co_await before.read_line();

  File again = co_await File::open(directory / "f");
  again.seek(before.position());
  Reader after(again);
  const auto line = co_await after.read_line();
  CHECK(line == "two");
}

IO_TEST("write_at is refused in append mode") {
  const ScratchDirectory directory;
  File file = co_await File::open(directory / "f", OpenMode::append);
  const Result<> written = co_await attempt(file.write_at(0, "x"));
  CHECK(written.error() == Errc::misuse);
  CHECK(file.size() == 0);
}

IO_TEST("opening a file waits for another's lease on it to end") {
  const ScratchDirectory directory;
  const File holder = co_await File::open(directory / "f", OpenMode::write);
  // The kernel asks for a lease back with SIGIO.
  Signals asked(SIGIO);
  REQUIRE(fcntl(holder.native_handle(), F_SETLEASE, F_WRLCK) == 0);
  const auto give_back = [&]() -> Task<> {
    co_await asked.next();
    fcntl(holder.native_handle(), F_SETLEASE, F_UNLCK);
  };
  const auto outcomes = co_await when_all(File::open(directory / "f"), give_back);
  CHECK(std::get<0>(outcomes).is_open());
}
