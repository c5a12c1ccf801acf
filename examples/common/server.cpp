#include "server.hpp"

#include <semaphore.h>

#include <csignal>
#include <cstdio>
#include <mutex>
#include <thread>
#include <utility>

#include <leat/io/format.hpp>
#include <leat/io/signal.hpp>
#include <leat/runtime/diagnostics.hpp>

namespace example {
namespace {

/// From a thread and not a task, since a dump is wanted most when a loop is stuck.
void dump_tasks_on_sigusr1() {
  static sem_t asked;
  sem_init(&asked, 0, 0);
  std::thread([] {
    while (true) {
      if (sem_wait(&asked) == 0) std::fputs(leat::dump_tasks().c_str(), stderr);
    }
  }).detach();
  std::signal(SIGUSR1, [](int) { sem_post(&asked); });
}

}  // namespace

void add_server_options(Program& program, ServerOptions& options) {
  program.add("--host", options.host, "The address to listen on");
  program.add("--port", options.port, "The port to listen on; 0 picks a free one");
  program.add("--grace", options.grace, "How long connections may go on after SIGINT or SIGTERM");
}

leat::Task<> announce_until_signal(leat::Address address) {
  static std::once_flag once;
  std::call_once(once, dump_tasks_on_sigusr1);
  leat::Task<int> stop = leat::signal(SIGINT, SIGTERM);
  fmt::print("listening on {} ({})\n", address, leat::backend());
  std::fflush(stdout);
  co_await std::move(stop);
}

leat::Task<> stop_on_signal(leat::TcpListener& listener, leat::Duration grace) {
  co_await announce_until_signal(listener.address());
  listener.shutdown(grace);
}

}  // namespace example
