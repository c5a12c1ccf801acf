#include <array>

#include "common.hpp"

namespace bench {
namespace {

using asio::ip::tcp;
using Socket = tcp::socket::rebind_executor<Executor>::other;
using Acceptor = tcp::acceptor::rebind_executor<Executor>::other;

Task<> echo(Socket socket) {
  socket.set_option(tcp::no_delay(true));
  std::array<char, echo_buffer_size> buffer;
  for (;;) {
    const std::size_t size = co_await socket.async_read_some(asio::buffer(buffer), use_task);
    co_await asio::async_write(socket, asio::buffer(buffer, size), use_task);
  }
}

Task<Sample> serve(Executor executor, Number) {
  Acceptor acceptor(executor, {asio::ip::address_v4::loopback(), 0});
  announce(acceptor.local_endpoint().port());
  for (;;) {
    Socket socket = co_await acceptor.async_accept(use_task);
    asio::co_spawn(executor, echo(std::move(socket)), asio::detached);
  }
}

const Workload workload("echo", on_one_loop(serve));

}  // namespace
}  // namespace bench
