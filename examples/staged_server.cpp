// The demo's service, for clients of your own. Try it with: echo 12 | nc -N localhost 7000

#include <utility>

#include <leat/io.hpp>
#include <leat/stages.hpp>

#include "common/server.hpp"
#include "service/service.hpp"

namespace {

leat::Task<> serve(example::ServerOptions options) {
  auto listener = leat::TcpListener::bind(options.address());
  example::Service service;
  const auto attend = [&](leat::TcpStream client) { return service.attend(std::move(client)); };

  leat::Supervisor supervisor(service.parse, service.lookup, service.reply);
  co_await supervisor.run([&]() -> leat::Task<> {
    // The signal is awaited inside the body, so the stages run until every client has its replies.
    co_await leat::when_all(listener.serve(attend),
                            example::stop_on_signal(listener, options.grace));
  });
  fmt::print("{}\n", supervisor.report());
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("Answers each line that holds a number with the number's square.");
  example::ServerOptions options;
  example::add_server_options(program, options);
  return program.run(argc, argv, [&] { return leat::run_main(serve, options); });
}
