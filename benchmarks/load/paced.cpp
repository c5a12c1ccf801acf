// A client that times each request from when it was due, so that a server which falls behind cannot
// slow its own load. Arguments: the server's process id, its port, the number of connections, the
// requests a second (0 for as many as it will take), a request, and a file that holds the body of
// the answer.

#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <deque>
#include <fstream>
#include <iterator>
#include <random>
#include <span>
#include <stdexcept>
#include <utility>

#include "client.hpp"

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;
using Times = std::vector<Clock::duration>;

/// When requests are due, from the start: at random, as those of independent users are.
Times schedule(Number count, double rate) {
  Times due(count);
  if (rate == 0) return due;
  std::mt19937_64 random(count);
  std::exponential_distribution<double> gap(rate);
  std::chrono::duration<double> time{0};
  for (Clock::duration& each : due) {
    time += std::chrono::duration<double>(gap(random));
    each = std::chrono::round<Clock::duration>(time);
  }
  return due;
}

/// Connections with at most one request each in flight. A request waits for one that is free.
class PacedClients {
 public:
  explicit PacedClients(const Job& job)
      : connections_(std::stoul(job.args.at(2))), request_(job.args.at(4)) {
    std::ifstream file(job.args.at(5));
    body_.assign(std::istreambuf_iterator<char>(file), {});
    for (Connection& connection : connections_) {
      connection.fd = connect_to(static_cast<std::uint16_t>(std::stoi(job.args.at(1))));
      epoll_event event{.events = EPOLLIN, .data = {.ptr = &connection}};
      checked(epoll_ctl(epoll_, EPOLL_CTL_ADD, connection.fd, &event), "epoll_ctl");
      free_.push_back(&connection);
    }
  }

  /// Gives the latency of each request.
  Times exchange(const Times& due) {
    Times latencies;
    latencies.reserve(due.size());
    std::array<epoll_event, 16> events{};
    const Clock::time_point start = Clock::now();
    for (auto next = due.begin(); latencies.size() < due.size();) {
      for (; next != due.end() && !free_.empty() && start + *next <= Clock::now(); ++next) {
        send_request(start + *next);
      }
      const int ready = checked(epoll_wait(epoll_, events.data(), events.size(), 0), "epoll_wait");
      for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(ready))) {
        auto& connection = *static_cast<Connection*>(event.data.ptr);
        if (!receive_answer(connection)) continue;
        latencies.push_back(Clock::now() - connection.due);
        free_.push_back(&connection);
      }
    }
    return latencies;
  }

 private:
  struct Connection {
    int fd = -1;
    Clock::time_point due;
    bool awaits_head = false;
    std::string_view rest_of_body;
  };

  void send_request(Clock::time_point due) {
    Connection& connection = *free_.front();
    free_.pop_front();
    connection.due = due;
    connection.awaits_head = request_.starts_with("GET ");
    connection.rest_of_body = body_;
    checked(send(connection.fd, request_.data(), request_.size(), MSG_NOSIGNAL), "send");
  }

  /// True once the whole answer is in. The head of an HTTP response must come in one piece.
  bool receive_answer(Connection& connection) {
    const auto size =
        checked(recv(connection.fd, room_.data(), room_.size(), MSG_DONTWAIT), "recv");
    if (size == 0) throw std::runtime_error("the server closed a connection");
    std::string_view bytes(room_.data(), static_cast<std::size_t>(size));
    if (std::exchange(connection.awaits_head, false)) {
      const std::size_t end = bytes.find("\r\n\r\n");
      if (!bytes.starts_with("HTTP/1.1 200 ") || end == std::string_view::npos) {
        throw std::runtime_error("a request failed");
      }
      bytes.remove_prefix(end + 4);
    }
    if (!connection.rest_of_body.starts_with(bytes)) throw std::runtime_error("a body is wrong");
    connection.rest_of_body.remove_prefix(bytes.size());
    return connection.rest_of_body.empty();
  }

  int epoll_ = checked(epoll_create1(0), "epoll_create1");
  std::vector<Connection> connections_;
  std::deque<Connection*> free_;
  std::string request_;
  std::string body_;
  std::vector<char> room_ = std::vector<char>(std::size_t{256} * 1024);
};

const Workload paced("paced", [](const Job& job) {
  PacedClients clients(job);
  const double rate = std::stod(job.args.at(3));
  clients.exchange(schedule(job.count / 10, rate));
  const Times due = schedule(job.count, rate);
  settle();
  const Meter meter(server(job));
  Times latencies = clients.exchange(due);
  const Sample at_the_end = meter.read(0);
  settle();
  Sample sample = meter.read(latencies.size());
  sample.wall_ns = at_the_end.wall_ns;

  std::sort(latencies.begin(), latencies.end());
  const auto at = [&](Number permille) { return latencies[job.count * permille / 1000].count(); };
  sample.p50_ns = at(500);
  sample.p99_ns = at(990);
  sample.p999_ns = at(999);
  return sample;
});

}  // namespace
}  // namespace bench
