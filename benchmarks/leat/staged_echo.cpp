// A small server, which sends each line back by way of a stage. Its latency is measured, and so is
// the time that it takes to compile. peers/asio/staged_echo.cpp is the same program.

#include <cstdio>
#include <string>
#include <utility>

#include <leat/io.hpp>
#include <leat/stages.hpp>

namespace {

using Stage = leat::Stage<std::string, std::string>;

leat::Task<> attend(leat::TcpStream client, Stage& stage) {
  leat::Reader in(client);
  while (auto line = co_await in.read_line()) {
    const std::string reply = co_await stage.call(std::move(*line));
    co_await client.write(reply);
  }
}

leat::Task<> serve() {
  Stage stage({.name = "reply"}, [](std::string line) { return std::move(line) + '\n'; });
  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  std::printf("%d\n", listener.address().port());
  std::fflush(stdout);
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(
      listener.serve([&](leat::TcpStream client) { return attend(std::move(client), stage); }));
}

}  // namespace

int main() {
  leat::run(serve);
}
