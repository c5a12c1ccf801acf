// Clients for the echo servers. What they measure is the server's process, not their own.
// Arguments: the server's process id, its port, the number of connections, the message size.

#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>

#include "client.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

enum class Protocol : bool { tcp, websocket };

void open_websocket(int fd) {
  const std::string_view request =
      "GET / HTTP/1.1\r\nHost: bench\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
      "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";
  checked(send(fd, request.data(), request.size(), MSG_NOSIGNAL), "send");
  std::string head;
  char byte = 0;
  while (!head.ends_with("\r\n\r\n") && checked(recv(fd, &byte, 1, 0), "recv") == 1) head += byte;
  if (!head.starts_with("HTTP/1.1 101")) throw std::runtime_error("the server answered " + head);
}

/// The header of a binary message of under 64 KiB. A client's mask is zeros here, which a server
/// applies like any other.
std::string frame_header(std::size_t size, bool is_masked) {
  std::string header{'\x82', static_cast<char>((size < 126 ? size : 126) | (is_masked ? 128 : 0))};
  if (size >= 126) header += {static_cast<char>(size >> 8), static_cast<char>(size)};
  return header.append(is_masked ? 4 : 0, '\0');
}

/// Connections with at most one message each in flight. A message is its serial number followed by
/// a pattern, and every byte of a reply is checked. The sockets stay open until the process ends.
class Clients {
 public:
  explicit Clients(const Job& job, Protocol protocol = Protocol::tcp)
      : connections_(std::stoul(job.args.at(2))), size_(std::stoul(job.args.at(3))) {
    if (protocol == Protocol::websocket) {
      request_ = frame_header(size_, true);
      expected_ = frame_header(size_, false);
    }
    for (std::string* bytes : {&request_, &expected_}) {
      for (std::size_t i = 0; i < size_; ++i) *bytes += static_cast<char>(i % 251);
    }
    reply_.resize(expected_.size());
    for (Connection& connection : connections_) {
      connection.fd = connect_to(static_cast<std::uint16_t>(std::stoi(job.args.at(1))));
      if (protocol == Protocol::websocket) open_websocket(connection.fd);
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

  const char* stamp(std::string& bytes, const Connection& connection) const {
    std::memcpy(&bytes[bytes.size() - size_], &connection.serial, sizeof connection.serial);
    return bytes.data();
  }

  void send_message(Connection& connection, Number serial) {
    connection.serial = serial;
    connection.received = 0;
    checked(send(connection.fd, stamp(request_, connection), request_.size(), MSG_NOSIGNAL),
            "send");
  }

  /// True once the whole reply is in.
  bool receive_reply(Connection& connection) {
    const auto size = static_cast<std::size_t>(
        checked(recv(connection.fd, reply_.data(), reply_.size(), MSG_DONTWAIT), "recv"));
    if (size == 0) throw std::runtime_error("the server closed a connection");
    if (connection.received + size > expected_.size() ||
        std::memcmp(reply_.data(), stamp(expected_, connection) + connection.received, size) != 0) {
      throw std::runtime_error("the reply differs from the message");
    }
    connection.received += size;
    return connection.received == expected_.size();
  }

  int epoll_ = checked(epoll_create1(0), "epoll_create1");
  std::vector<Connection> connections_;
  std::size_t size_;
  /// These end with a message of that size.
  std::string request_;
  std::string expected_;
  std::string reply_;
};

Sample round_trips(const Job& job, Protocol protocol) {
  Clients clients(job, protocol);
  for (int warm_up = 0; warm_up < 2; ++warm_up) clients.greet();
  settle();
  const Meter meter(server(job));
  const Number sum = clients.exchange(job.count);
  settle();
  return meter.read(sum);
}

const Workload echo("echo", [](const Job& job) { return round_trips(job, Protocol::tcp); });
const Workload websocket("websocket",
                         [](const Job& job) { return round_trips(job, Protocol::websocket); });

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
