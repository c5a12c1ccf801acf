// leat/staged_echo.cpp on Asio. The stage is a bounded channel and one worker.

#include <cstdio>
#include <string>
#include <utility>

#include <asio.hpp>
#include <asio/experimental/channel.hpp>

namespace {

using asio::ip::tcp;
using Executor = asio::io_context::executor_type;
using Task = asio::awaitable<void, Executor>;
using Socket = tcp::socket::rebind_executor<Executor>::other;
using Replies = asio::experimental::channel<Executor, void(asio::error_code, std::string)>;
using Stage = asio::experimental::channel<Executor, void(asio::error_code, std::string, Replies*)>;

constexpr asio::use_awaitable_t<Executor> use_task;

Task work(Stage& stage) {
  const auto answer = [](asio::error_code, std::string line, Replies* replies) {
    replies->try_send(asio::error_code(), std::move(line) + '\n');
  };
  for (;;) {
    if (stage.try_receive(answer)) continue;
    auto [line, replies] = co_await stage.async_receive(use_task);
    answer({}, std::move(line), replies);
  }
}

Task attend(Socket client, Stage& stage) {
  client.set_option(tcp::no_delay(true));
  Replies replies(client.get_executor(), 1);
  std::string input;
  for (;;) {
    const std::size_t size =
        co_await asio::async_read_until(client, asio::dynamic_buffer(input), '\n', use_task);
    if (!stage.try_send(asio::error_code(), input.substr(0, size - 1), &replies)) {
      co_await stage.async_send({}, input.substr(0, size - 1), &replies, use_task);
    }
    input.erase(0, size);
    const std::string reply = co_await replies.async_receive(use_task);
    co_await asio::async_write(client, asio::buffer(reply), use_task);
  }
}

Task serve(Executor executor) {
  Stage stage(executor, 1024);
  tcp::acceptor::rebind_executor<Executor>::other listener(executor,
                                                           {asio::ip::address_v4::loopback(), 0});
  std::printf("%d\n", listener.local_endpoint().port());
  std::fflush(stdout);
  asio::co_spawn(executor, work(stage), asio::detached);
  for (;;) {
    Socket client = co_await listener.async_accept(use_task);
    asio::co_spawn(executor, attend(std::move(client), stage), asio::detached);
  }
}

}  // namespace

int main() {
  asio::io_context loop(ASIO_CONCURRENCY_HINT_UNSAFE);
  asio::co_spawn(loop.get_executor(), serve(loop.get_executor()), asio::detached);
  loop.run();
}
