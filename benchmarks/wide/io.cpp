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

Task<Sample> udp_reply(const Job& job) {
  auto server = leat::UdpSocket::bind("127.0.0.1:0");
  auto client = leat::UdpSocket::bind("127.0.0.1:0");
  client.connect(server.address());
  std::string room(size_of(job), 0);
  co_return co_await in_messages(job, [&](std::string_view message) -> Task<> {
    co_await client.send(message);
    const leat::Datagram request = co_await server.receive_from(room);
    co_await server.reply(std::span(room).first(request.size), request);
    const leat::Datagram reply = co_await client.receive_from(room);
    expect(message == std::string_view(room.data(), reply.size));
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

/// Has a crowd of clients read "hello" from `handler`, and then the end that `is_clean` says.
Task<Sample> endings(const Job& job, Task<> (*handler)(leat::TcpStream), bool is_clean) {
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  const auto visit = [address = listener.address(), is_clean](Number i) -> Task<Number> {
    auto stream = co_await leat::TcpStream::connect(address);
    co_await stream.write("?");
    co_await receive(stream, "hello");
    const auto end = co_await leat::attempt(stream.receive());
    expect(is_clean ? end && end->empty() : !end);
    stream.abort();
    co_return i;
  };
  co_return *std::get<0>(co_await leat::when_any(in_a_crowd(job, visit), listener.serve(handler)));
}

/// Leaves its input unread, so that the socket has to be kept until the client has closed it.
Task<> greet_and_return(leat::TcpStream stream) {
  co_await stream.write("hello");
}

Task<> greet_without_flush(leat::TcpStream stream) {
  leat::Writer out(std::move(stream));
  co_await out.write("hello");
}

Task<> greet_and_be_cancelled(leat::TcpStream stream) {
  leat::Event greeted;
  const auto greet = [&](leat::TcpStream owned) -> Task<> {
    co_await owned.receive();
    co_await owned.write("hello");
    greeted.set();
    co_await leat::sleep(leat::Duration::max());
  };
  co_await leat::when_any(greet(std::move(stream)), greeted.wait());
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

Task<Sample> file_save_large(const Job& job) {
  const std::string path = job.args.at(1) + "/saved";
  co_return co_await in_messages(job, [&](std::string_view message) -> Task<> {
    co_await leat::File::save(path, std::string(message));
    const leat::File saved = co_await leat::File::open(path);
    expect(saved.size() == message.size());
  });
}

/// Goes on from a checkpoint: seeks in a file of that many lines, and reads one with a new reader.
Task<Sample> file_seek(const Job& job) {
  constexpr Number line_size = 10;
  const Number lines = size_of(job);
  leat::File file = scratch_file(job);
  std::string text;
  for (Number i = 0; i < lines; ++i) text += fmt::format("{:09}\n", i);
  co_await file.write_at(0, text);
  const Meter meter;
  Number sum = 0;
  for (Number i = 0; i < job.count; ++i) {
    const Number wanted = i * 7919 % lines;
    file.seek(wanted * line_size);
    leat::Reader in(file);
    const auto line = co_await in.read_line();
    expect(line && std::stoull(*line) == wanted && in.position() == line_size);
    sum += i;
  }
  co_return meter.read(sum);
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

Task<Sample> command_lines(const Job& job) {
  const auto add_up = [](leat::Process& child) -> Task<Number> {
    Number sum = 0;
    auto lines = leat::lines(child.output());
    while (const auto line = co_await lines.next()) sum += std::stoull(*line);
    co_return sum;
  };
  const Meter meter;
  const Number sum = co_await leat::Command("seq", "0", std::to_string(job.count - 1)).run(add_up);
  co_return meter.read(sum);
}

/// Sends a message through one child, and waits for its answer before the next.
Task<Sample> command_talk(const Job& job) {
  const auto talk = [&job](leat::Process& child) {
    return in_messages(job, [&child](std::string_view message) {
      return both(receive(child.output(), message), send(child.input(), message));
    });
  };
  co_return co_await leat::Command("cat").input(leat::Stdio::pipe).run(talk);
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
    {"udp-reply", on_one_loop(udp_reply)},
    {"unix", on_one_loop([](const Job& job) { return over(job, leat::UnixStream::pair()); })},
    {"pipe", on_one_loop([](const Job& job) { return over(job, leat::pipe()); })},
    {"stream_pair", on_one_loop([](const Job& job) { return over(job, leat::stream_pair()); })},
    {"long-lines", on_one_loop(long_lines)},
    {"frames", on_one_loop(frames)},
    {"connections", on_one_loop(connections)},
    {"close-clean",
     on_one_loop([](const Job& job) { return endings(job, greet_and_return, true); })},
    {"close-writer",
     on_one_loop([](const Job& job) { return endings(job, greet_without_flush, true); })},
    {"close-reset",
     on_one_loop([](const Job& job) { return endings(job, greet_and_be_cancelled, false); })},
    {"file", on_one_loop(file)},
    {"send_file", on_one_loop(send_file)},
    {"file-open", on_one_loop(file_open)},
    {"file-save", on_one_loop(file_save)},
    {"file-save-large", on_one_loop(file_save_large)},
    {"file-seek", on_one_loop(file_seek)},
    {"file-rename", on_one_loop(file_rename)},
    {"any-stream", on_one_loop(any_stream)},
    {"lines-generator", on_one_loop(lines_generator)},
    {"command", on_one_loop(command)},
    {"command-filter", on_one_loop(command_filter)},
    {"command-lines", on_one_loop(command_lines)},
    {"command-talk", on_one_loop(command_talk)},
    {"command-cancel", on_one_loop(command_cancel)},
    {"resolve", on_one_loop(resolve)},
    {"signals", on_one_loop(signals)},
    {"fd-watch", on_one_loop(fd_watch)},
};

}  // namespace
}  // namespace bench
