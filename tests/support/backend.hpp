#pragma once

// Helpers for tests that do I/O, on the backend that LEAT_BACKEND names.

#include <array>
#include <cstddef>
#include <filesystem>
#include <iterator>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <leat/io.hpp>

#include "support/tasks.hpp"

namespace support {

/// The two ends of a loopback connection.
struct Connection {
  leat::TcpStream client;
  leat::TcpStream server;
};

inline leat::Task<Connection> connect_over_loopback() {
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  Connection connection;
  connection.client = co_await leat::TcpStream::connect(listener.address());
  connection.server = co_await listener.accept();
  co_return connection;
}

template <class S>
leat::Task<std::string> read_some(S& stream) {
  std::array<char, 4096> room{};
  const std::size_t size = co_await stream.read(room);
  co_return std::string(room.data(), size);
}

template <class S>
leat::Task<std::string> read_to_end(S& stream) {
  std::string all;
  while (true) {
    const leat::Buffer buffer = co_await stream.receive();
    if (buffer.empty()) co_return all;
    all += buffer.view();
  }
}

/// All that a stream gave, and why it gave no more.
struct Arrival {
  std::string bytes;
  /// Empty after a clean end.
  std::error_code error;
};

template <class S>
leat::Task<Arrival> read_until_over(S& stream, leat::Duration pause = {}) {
  Arrival arrival;
  while (true) {
    const leat::Result<leat::Buffer> buffer = co_await leat::attempt(stream.receive());
    arrival.error = buffer.error();
    if (!buffer || buffer->empty()) co_return arrival;
    arrival.bytes += buffer->view();
    if (pause > leat::Duration::zero()) co_await leat::sleep(pause);
  }
}

inline leat::Task<> echo(leat::TcpStream stream) {
  while (true) {
    const leat::Buffer buffer = co_await stream.receive();
    if (buffer.empty()) co_return;
    co_await stream.write(buffer);
  }
}

/// Bytes in which anything lost, repeated or out of order shows.
inline std::string patterned(std::size_t size) {
  std::string bytes;
  bytes.reserve(size + 1024);
  const std::string filler(1000, '.');
  while (bytes.size() < size) bytes.append(std::to_string(bytes.size())).append(filler);
  bytes.resize(size);
  return bytes;
}

/// More than the kernel's buffers take, so that writing it waits for the reader.
inline const std::string& flood() {
  static const std::string bytes = patterned(std::size_t{16} << 20);
  return bytes;
}

inline std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

inline bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// The `std::system_error` that `fn` throws, if it does.
template <class F>
leat::Result<> outcome_of(F fn) {
  try {
    fn();
  } catch (const std::system_error&) {
    return leat::detail::Error(std::current_exception());
  }
  return {};
}

}  // namespace support

/// A test whose body is a task on a real loop.
#define IO_TEST(name) LEAT_TASK_TEST(name, leat::run, DOCTEST_ANONYMOUS(task_test_))
