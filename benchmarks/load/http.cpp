// A client for the HTTP servers. What it measures is the server's process, not its own.
// Arguments: the server's process id, its port, the number of connections, the pipeline's depth.

#include <stdexcept>
#include <string>
#include <vector>

#include <leat/io.hpp>

#include "harness.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;
using leat::Task;

constexpr std::string_view request = "GET /hello HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n";
constexpr std::string_view ending = "\r\n\r\nHello, World!";

/// Removes the whole responses from the front of `bytes`, checks them, and counts them.
Number take_responses(std::string& bytes) {
  Number count = 0;
  std::string_view rest = bytes;
  for (std::size_t end = 0; (end = rest.find(ending)) != std::string_view::npos; ++count) {
    if (!rest.starts_with("HTTP/1.1 200 OK\r\n")) throw std::runtime_error("a request failed");
    rest.remove_prefix(end + ending.size());
  }
  bytes.erase(0, bytes.size() - rest.size());
  return count;
}

/// Each connection sends a batch of requests in one write, and waits for all their responses.
class Clients {
 public:
  explicit Clients(Number depth) : depth_(depth) {
    for (Number i = 0; i < depth; ++i) batch_ += request;
  }

  Task<> connect(leat::Address address) {
    streams_.push_back(co_await leat::TcpStream::connect(address));
    // Ending with a reset keeps the sockets in TIME_WAIT from slowing the next run.
    streams_.back().set_option(SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
  }

  /// Gives how many good responses came.
  Task<Number> exchange(Number count) {
    unsent_ = count;
    answered_ = 0;
    co_await leat::when_any(
        leat::when_all(streams_, [this](leat::TcpStream& stream) { return converse(stream); }),
        keep_polling());
    co_return answered_;
  }

 private:
  Task<> converse(leat::TcpStream& stream) {
    std::string received;
    while (unsent_ > 0) {
      const Number size = std::min(depth_, unsent_);
      unsent_ -= size;
      co_await stream.write(std::string_view(batch_).substr(0, size * request.size()));
      Number answers = 0;
      while (answers < size) {
        const leat::Buffer bytes = co_await stream.receive();
        if (bytes.empty()) throw std::runtime_error("the server closed a connection");
        answers += take_responses(received.append(bytes.view()));
      }
      answered_ += answers;
    }
  }

  /// So that the server is not charged for waking this process.
  static Task<> keep_polling() {
    while (true) co_await leat::yield();
  }

  Number depth_;
  std::string batch_;
  std::vector<leat::TcpStream> streams_;
  Number unsent_ = 0;
  Number answered_ = 0;
};

Task<Sample> load(const Job& job) {
  const Number connections = std::stoul(job.args.at(2));
  const Number depth = std::stoul(job.args.at(3));
  Clients clients(depth);
  for (Number i = 0; i < connections; ++i) {
    co_await clients.connect(leat::Address("127.0.0.1:" + job.args.at(1)));
  }
  co_await clients.exchange(2 * connections * depth);
  // The kernel settles a thread's CPU time when it sleeps.
  co_await leat::sleep(10ms);
  const Meter meter(std::stoi(job.args.at(0)));
  const Number answered = co_await clients.exchange(job.count);
  co_await leat::sleep(10ms);
  co_return meter.read(answered);
}

// The backend is fixed, since LEAT_BACKEND is meant for the server.
const Workload http("http", [](const Job& job) {
  return leat::run({.backend = leat::Backend::epoll}, load, std::cref(job));
});

}  // namespace
}  // namespace bench
