// A client for the HTTPS servers. What it measures is the server's process, not its own.
// Arguments: the server's process id, its port, its certificate, the number of connections.

#include <stdexcept>
#include <string>
#include <vector>

#include <leat/tls.hpp>

#include "harness.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;
using leat::Task;
using leat::tls::Stream;

/// Asks for the page, and checks it.
Task<> fetch(Stream& stream) {
  co_await stream.write("GET /hello HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n");
  std::string response;
  while (!response.ends_with("\r\n\r\nHello, World!")) {
    const leat::Buffer bytes = co_await stream.receive();
    if (bytes.empty()) throw std::runtime_error("the server closed a connection");
    response += bytes.view();
    if (!response.starts_with("HTTP/1.1 200 ")) throw std::runtime_error("a request failed");
  }
}

class Clients {
 public:
  explicit Clients(const Job& job)
      : client_({.ca_file = job.args.at(2), .min_version = leat::tls::Version::tls1_3}),
        address_("127.0.0.1:" + job.args.at(1)),
        streams_(std::stoul(job.args.at(3))) {}

  /// Opens every connection, and uses it once.
  Task<> open() {
    co_await leat::when_all(streams_, [this](Stream& stream) { return reconnect(*this, stream); });
  }

  /// Has the connections take `count` steps in all, and gives how many were finished.
  Task<Number> share(Number count, Task<> (*step)(Clients&, Stream&)) {
    Number started = 0;
    Number finished = 0;
    const auto work = [&](Stream& stream) -> Task<> {
      for (; started++ < count; ++finished) co_await step(*this, stream);
    };
    co_await leat::when_any(leat::when_all(streams_, work), keep_polling());
    co_return finished;
  }

  static Task<> request(Clients& /*self*/, Stream& stream) { return fetch(stream); }

  /// A connection's whole life, with a full handshake.
  static Task<> reconnect(Clients& self, Stream& stream) {
    co_await stream.close();
    stream = co_await self.connect();
    co_await fetch(stream);
  }

 private:
  Task<Stream> connect() {
    Stream stream = co_await client_.connect(address_);
    if (stream.cipher() != "TLS_AES_256_GCM_SHA384") {
      throw std::runtime_error("the server chose another cipher than its rivals do");
    }
    // Ending with a reset keeps the sockets in TIME_WAIT from slowing the next run.
    const linger no_time{.l_onoff = 1, .l_linger = 0};
    setsockopt(stream.native_handle(), SOL_SOCKET, SO_LINGER, &no_time, sizeof(no_time));
    co_return stream;
  }

  /// So that the server is not charged for waking this process.
  static Task<> keep_polling() {
    while (true) co_await leat::yield();
  }

  leat::tls::Client client_;
  std::string address_;
  std::vector<Stream> streams_;
};

Task<Sample> load(const Job& job, Task<> (*step)(Clients&, Stream&)) {
  Clients clients(job);
  co_await clients.open();
  // The kernel settles a thread's CPU time when it sleeps.
  co_await leat::sleep(10ms);
  const Meter meter(std::stoi(job.args.at(0)));
  const Number finished = co_await clients.share(job.count, step);
  co_await leat::sleep(10ms);
  co_return meter.read(finished);
}

auto of_steps(Task<> (*step)(Clients&, Stream&)) {
  // The backend is fixed, since LEAT_BACKEND is meant for the server.
  return [step](const Job& job) {
    return leat::run({.backend = leat::Backend::epoll}, load, std::cref(job), step);
  };
}

const Workload requests("requests", of_steps(Clients::request));
const Workload handshakes("handshakes", of_steps(Clients::reconnect));

}  // namespace
}  // namespace bench
