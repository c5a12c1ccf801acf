// Clients for the echo servers. What they measure is the server's process, not their own.
// Arguments: the server's process id, its port, the number of connections, the message size.

#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <span>
#include <stdexcept>
#include <thread>

#include "client.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

/// Connections with at most one message each in flight. A message is its serial number followed by
/// a pattern, and every byte of a reply is checked. The sockets stay open until the process ends.
class Clients {
 public:
  explicit Clients(const Job& job)
      : connections_(std::stoul(job.args.at(2))),
        message_(std::stoul(job.args.at(3))),
        reply_(message_.size()) {
    for (std::size_t i = 0; i < message_.size(); ++i) message_[i] = static_cast<char>(i % 251);
    for (Connection& connection : connections_) {
      connection.fd = connect_to(static_cast<std::uint16_t>(std::stoi(job.args.at(1))));
      epoll_event event{.events = EPOLLIN, .data = {.ptr = &connection}};
      checked(epoll_ctl(epoll_, EPOLL_CTL_ADD, connection.fd, &event), "epoll_ctl");
    }
  }

  /// Makes `count` round trips, and returns the sum of the serial numbers that came back.
  Number exchange(Number count) {
    Number sent = 0;
    Number sum = 0;
    for (Connection& connection : connections_) {
      if (sent < count) send_message(connection, sent++);
    }
    std::array<epoll_event, 256> events{};
    for (Number answered = 0; answered < count;) {
      // Polling, so that the server is not charged for waking this process.
      const int ready = checked(epoll_wait(epoll_, events.data(), events.size(), 0), "epoll_wait");
      for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(ready))) {
        auto& connection = *static_cast<Connection*>(event.data.ptr);
        if (!receive_reply(connection)) continue;
        sum += connection.serial;
        ++answered;
        if (sent < count) send_message(connection, sent++);
      }
    }
    return sum;
  }

  Number greet() { return exchange(connections_.size()); }

 private:
  struct Connection {
    int fd = -1;
    Number serial = 0;
    std::size_t received = 0;
  };

  const char* message_for(const Connection& connection) {
    std::memcpy(message_.data(), &connection.serial, sizeof connection.serial);
    return message_.data();
  }

  void send_message(Connection& connection, Number serial) {
    connection.serial = serial;
    connection.received = 0;
    checked(send(connection.fd, message_for(connection), message_.size(), MSG_NOSIGNAL), "send");
  }

  /// True once the whole reply is in.
  bool receive_reply(Connection& connection) {
    const auto size = static_cast<std::size_t>(
        checked(recv(connection.fd, reply_.data(), reply_.size(), MSG_DONTWAIT), "recv"));
    if (size == 0) throw std::runtime_error("the server closed a connection");
    if (connection.received + size > message_.size() ||
        std::memcmp(reply_.data(), message_for(connection) + connection.received, size) != 0) {
      throw std::runtime_error("the reply differs from the message");
    }
    connection.received += size;
    return connection.received == message_.size();
  }

  int epoll_ = checked(epoll_create1(0), "epoll_create1");
  std::vector<Connection> connections_;
  std::vector<char> message_;
  std::vector<char> reply_;
};

const Workload echo("echo", [](const Job& job) {
  Clients clients(job);
  for (int warm_up = 0; warm_up < 2; ++warm_up) clients.greet();
  settle();
  const Meter meter(server(job));
  const Number sum = clients.exchange(job.count);
  settle();
  return meter.read(sum);
});

const Workload idle_memory("idle-memory", [](const Job& job) {
  const Meter meter(server(job));
  Clients clients(job);
  const Number sum = clients.greet();
  settle();
  return meter.read(sum);
});

const Workload idle_cpu("idle-cpu", [](const Job& job) {
  Clients clients(job);
  const Number sum = clients.greet();
  settle();
  const Meter meter(server(job));
  std::this_thread::sleep_for(500ms);
  return meter.read(sum);
});

}  // namespace
}  // namespace bench
