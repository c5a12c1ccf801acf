// Both ends of each exchange are on one loop, so its cost includes the client's.

#include <sys/eventfd.h>

#include <stdexcept>

#include "wide.hpp"

namespace bench {
namespace {

/// Below this, a message is one operation. A larger one is an operation for each KiB.
constexpr Number kibibyte = 1024;

void expect(bool right) {
  if (!right) throw std::runtime_error("what arrived differs from what was sent");
}

/// Has `transfer(message)` move messages of the job's size, and check what arrives.
Task<Sample> in_messages(const Job& job, std::function<Task<>(std::string_view)> transfer) {
  std::string pattern(size_of(job), 0);
  for (std::size_t i = 0; i < pattern.size(); ++i) pattern[i] = static_cast<char>('a' + i % 23);
  const Number step = std::max<Number>(pattern.size() / kibibyte, 1);
  // The first one pays for buffers to grow.
  co_await transfer(pattern);
  const Meter meter;
  Number sum = 0;
  for (Number first = 0; first < job.count; first += step) {
    const Number units = std::min(step, job.count - first);
    co_await transfer(std::string_view(pattern).substr(0, pattern.size() * units / step));
    sum += units * first + units * (units - 1) / 2;
  }
  co_return meter.read(sum);
}

Task<> send(auto& out, std::string_view message) {
  co_await out.write(message);
}

Task<> receive(auto& in, std::string_view message) {
  while (!message.empty()) {
    const leat::Buffer piece = co_await in.receive();
    expect(!piece.empty() && message.starts_with(piece.view()));
    message.remove_prefix(piece.size());
  }
}

Task<> both(Task<> receiving, Task<> sending) {
  co_await leat::when_all(std::move(receiving), std::move(sending));
}

Task<Sample> over(const Job& job, auto ends) {
  auto& [in, out] = ends;
  co_return co_await in_messages(job, [&in = in, &out = out](std::string_view message) {
    return both(receive(in, message), send(out, message));
  });
}

Task<std::pair<leat::TcpStream, leat::TcpStream>> tcp_pair() {
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  auto client = co_await leat::TcpStream::connect(listener.address());
  co_return {co_await listener.accept(), std::move(client)};
}

Task<Sample> tcp(const Job& job) {
  co_return co_await over(job, co_await tcp_pair());
}

Task<Sample> udp(const Job& job) {
  auto in = leat::UdpSocket::bind("127.0.0.1:0");
  auto out = leat::UdpSocket::bind("127.0.0.1:0");
  const leat::Address address = in.address();
  std::string room(size_of(job), 0);
  co_return co_await in_messages(job, [&](std::string_view message) -> Task<> {
    co_await out.send_to(message, address);
    const leat::Datagram datagram = co_await in.receive_from(room);
    expect(message == std::string_view(room.data(), datagram.size));
  });
}

Task<Sample> long_lines(const Job& job) {
  auto ends = co_await tcp_pair();
  leat::Reader in(ends.first);
  leat::Writer out(ends.second);
  const auto read = [&](std::string_view line) -> Task<> {
    const auto arrived = co_await in.read_line();
    expect(arrived == line);
  };
  const auto write = [&](std::string_view line) -> Task<> {
    co_await out.write(line);
    co_await out.write("\n");
  };
  co_return co_await in_messages(
      job, [&](std::string_view line) { return both(read(line), write(line)); });
}

/// Many tasks share a writer.
Task<Sample> frames(const Job& job) {
  auto ends = co_await tcp_pair();
  leat::Reader in(ends.first);
  leat::Writer out(ends.second);
  Number sum = 0;
  const auto read = [&]() -> Task<> {
    for (Number i = 0; i < job.count; ++i) {
      const auto frame = co_await in.read_frame();
      Number x = 0;
      frame->copy(reinterpret_cast<char*>(&x), sizeof x);
      sum += x;
    }
  };
  const auto write = [&](Number i) -> Task<Number> {
    co_await out.write_frame(std::as_bytes(std::span(&i, 1)));
    co_return 0;
  };
  const Meter meter;
  co_await leat::when_all(read(), in_a_crowd(job, write));
  co_return meter.read(sum);
}

/// Connects, is greeted, and ends with a reset, which leaves no socket in TIME_WAIT.
Task<Sample> connections(const Job& job) {
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  const auto greet = [](leat::TcpStream stream) -> Task<> {
    co_await stream.write("hello");
    const auto reset = co_await leat::attempt(stream.receive());
    expect(!reset);
  };
  const auto visit = [address = listener.address()](Number i) -> Task<Number> {
    auto stream = co_await leat::TcpStream::connect(address);
    co_await receive(stream, "hello");
    stream.abort();
    co_return i;
  };
  co_return *std::get<0>(co_await leat::when_any(in_a_crowd(job, visit), listener.serve(greet)));
}

/// A file with no name, in the folder that the runner gives.
leat::File scratch_file(const Job& job) {
  std::string path = job.args.at(1) + "/scratch-XXXXXX";
  auto file = leat::File::adopt(mkstemp(path.data()));
  unlink(path.c_str());
  return file;
}

Task<Sample> file(const Job& job) {
  leat::File file = scratch_file(job);
  std::string room(size_of(job), 0);
  co_return co_await in_messages(job, [&](std::string_view message) -> Task<> {
    co_await file.write_at(0, message);
    const std::size_t size = co_await file.read_at(0, std::span(room).first(message.size()));
    expect(message == std::string_view(room.data(), size));
  });
}

Task<Sample> send_file(const Job& job) {
  auto ends = co_await tcp_pair();
  leat::File file = scratch_file(job);
  const auto write = [&](std::string_view message) -> Task<> {
    if (file.size() == 0) co_await file.write_at(0, message);
    co_await ends.second.send_file(file, 0, message.size());
  };
  co_return co_await in_messages(job, [&](std::string_view message) {
    return both(receive(ends.first, message), write(message));
  });
}

Task<Sample> file_open(const Job& job) {
  return in_a_crowd(job, [&job](Number i) -> Task<Number> {
    const leat::File folder = co_await leat::File::open(job.args.at(1));
    co_return i;
  });
}

Task<Sample> file_save(const Job& job) {
  return in_a_crowd(job, [&job](Number i) -> Task<Number> {
    const std::string path = fmt::format("{}/saved-{}", job.args.at(1), i);
    co_await leat::File::save(path, "saved");
    co_await leat::File::remove(path);
    co_return i;
  });
}

Task<Sample> file_rename(const Job& job) {
  return in_a_crowd(job, [&job](Number i) -> Task<Number> {
    const std::string path = fmt::format("{}/renamed-{}", job.args.at(1), i);
    const std::string draft = path + ".new";
    const leat::File file = co_await leat::File::open(draft, leat::OpenMode::create_new);
    co_await leat::File::rename(draft, path);
    co_await leat::File::remove(path);
    co_return i;
  });
}

Task<Sample> any_stream(const Job& job) {
  return over(job, std::pair<leat::AnyStream, leat::AnyStream>(leat::UnixStream::pair()));
}

Task<Sample> lines_generator(const Job& job) {
  leat::File file = scratch_file(job);
  std::string text;
  for (Number i = 0; i < job.count; ++i) text += std::to_string(i) + '\n';
  co_await file.write_at(0, text);
  const Meter meter;
  Number sum = 0;
  auto lines = leat::lines(file);
  while (const auto line = co_await lines.next()) sum += std::stoull(*line);
  co_return meter.read(sum);
}

Task<Sample> command(const Job& job) {
  return in_a_crowd(job, [](Number i) -> Task<Number> {
    const leat::CommandResult result = co_await leat::Command("echo", std::to_string(i)).run();
    co_return std::stoull(result.out);
  });
}

Task<Sample> command_filter(const Job& job) {
  return in_messages(job, [](std::string_view message) -> Task<> {
    const leat::Command cat = leat::Command("cat").input_text(std::string(message));
    const leat::CommandResult result = co_await cat.run();
    expect(result.out == message);
  });
}

/// Each script has a child of its own, and all are cancelled together once they have started.
Task<Sample> command_cancel(const Job& job) {
  Number started = 0;
  Number sum = 0;
  leat::Event all_started;
  const auto run_script = [&](Number i) {
    return leat::Command("sh", "-c", "sleep 60 & echo; wait")
        .run([&, i](leat::Process& script) -> Task<> {
          co_await script.output().receive();
          sum += i;
          if (++started == job.count) all_started.set();
          co_await script.wait();
        });
  };
  const Meter meter;
  co_await leat::when_any(spawn_and_join(job.count, run_script), all_started.wait());
  co_return meter.read(sum);
}

/// The name is in /etc/hosts, so no name server is asked.
Task<Sample> resolve(const Job& job) {
  return in_a_crowd(job, [](Number i) -> Task<Number> {
    const auto addresses = co_await leat::resolve("localhost:80");
    expect(addresses.at(0).port() == 80);
    co_return i;
  });
}

/// Watches a new descriptor until it is readable.
Task<Sample> fd_watch(const Job& job) {
  const auto wait = [](Number i) -> Task<Number> {
    const int fd = eventfd(0, EFD_CLOEXEC);
    const auto owner = leat::PipeStream::adopt(fd);
    leat::FdWatch watch(fd);
    const auto ring = [fd]() -> Task<> {
      co_await leat::yield();
      eventfd_write(fd, 1);
    };
    co_await leat::when_all(watch.readable(), ring());
    co_return i;
  };
  return in_a_crowd(job, wait);
}

/// Every listener gets each signal.
Task<Sample> signals(const Job& job) {
  std::vector<leat::Signals> listeners;
  while (listeners.size() < size_of(job)) listeners.emplace_back(SIGUSR1);
  const Meter meter;
  Number sum = 0;
  for (Number i = 0; i < job.count; ++i) {
    const Number which = i % listeners.size();
    if (which == 0) std::raise(SIGUSR1);
    const int number = co_await listeners[which].next();
    if (number == SIGUSR1) sum += i;
  }
  co_return meter.read(sum);
}

const Workload io_workloads[] = {
    {"tcp", on_one_loop(tcp)},
    {"udp", on_one_loop(udp)},
    {"unix", on_one_loop([](const Job& job) { return over(job, leat::UnixStream::pair()); })},
    {"pipe", on_one_loop([](const Job& job) { return over(job, leat::pipe()); })},
    {"stream_pair", on_one_loop([](const Job& job) { return over(job, leat::stream_pair()); })},
    {"long-lines", on_one_loop(long_lines)},
    {"frames", on_one_loop(frames)},
    {"connections", on_one_loop(connections)},
    {"file", on_one_loop(file)},
    {"send_file", on_one_loop(send_file)},
    {"file-open", on_one_loop(file_open)},
    {"file-save", on_one_loop(file_save)},
    {"file-rename", on_one_loop(file_rename)},
    {"any-stream", on_one_loop(any_stream)},
    {"lines-generator", on_one_loop(lines_generator)},
    {"command", on_one_loop(command)},
    {"command-filter", on_one_loop(command_filter)},
    {"command-cancel", on_one_loop(command_cancel)},
    {"resolve", on_one_loop(resolve)},
    {"signals", on_one_loop(signals)},
    {"fd-watch", on_one_loop(fd_watch)},
};

}  // namespace
}  // namespace bench
