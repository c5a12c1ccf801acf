// A staged service and its clients in one process. The load surges, and the workers follow.

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <utility>

#include <leat/io.hpp>
#include <leat/stages.hpp>

#include "common/program.hpp"
#include "service/service.hpp"

namespace {

using namespace std::chrono_literals;

/// How many clients there are in each step. Both ends of all of them fit in 1,024 descriptors.
constexpr std::size_t load[] = {5, 5, 50, 150, 300, 300, 300, 5, 5, 5};

/// Clients that each send a request, check its reply, and send the next.
struct Crowd {
  leat::Address server;
  std::size_t size = 0;
  std::uint32_t asked = 0;
  std::uint32_t checked = 0;

  void resize(leat::Scope& scope, std::size_t new_size) {
    for (std::size_t place = size; place < new_size; ++place) {
      scope.spawn([this, place] { return client(place); });
    }
    size = new_size;
  }

  leat::Task<> client(std::size_t place) {
    leat::TcpStream stream = co_await leat::TcpStream::connect(server);
    leat::Reader in(stream);
    while (place < size) {
      const std::uint64_t key = ++asked;
      const std::string request = fmt::format("{}\n", key);
      co_await stream.write(request);
      const auto reply = co_await in.read_line();
      if (reply != fmt::format("{} -> {}", key, key * key)) {
        throw std::runtime_error(fmt::format("{} got the reply {}", key, reply.value_or("(none)")));
      }
      ++checked;
    }
  }
};

/// A stage's columns. Its latency is the mean time in the queue and the handler since `before`.
std::string columns(const leat::StageStats& now, const leat::StageStats& before) {
  const auto mean_ms = [](const leat::Latency& to, const leat::Latency& from) {
    if (to.samples == from.samples) return 0.0;
    const double seconds = to.total_seconds - from.total_seconds;
    return 1000 * seconds / static_cast<double>(to.samples - from.samples);
  };
  return fmt::format("{:>5} {:>7} {:>5.1f}", now.queued, now.workers,
                     mean_ms(now.wait, before.wait) + mean_ms(now.service, before.service));
}

/// Takes the crowd through `load`, and prints a line at the end of each step.
leat::Task<> surge(Crowd& crowd, const leat::Supervisor& supervisor, leat::Duration step) {
  fmt::print("{:12} | {:^19} | {:^19} | {:^19} |\n", "", "parse", "lookup", "reply");
  fmt::print("time clients | {0} | {0} | {0} | lookup's workers\n", "queue workers    ms");

  co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    leat::Ticker ticker(step);
    std::chrono::duration<double> elapsed{0};
    auto before = supervisor.report().stages;
    for (const std::size_t clients : load) {
      crowd.resize(scope, clients);
      co_await ticker.tick();
      elapsed += step;
      const auto now = supervisor.report().stages;
      fmt::print("{:>3.3g}s {:>7} | {} | {} | {} | {}\n", elapsed.count(), clients,
                 columns(now[0], before[0]), columns(now[1], before[1]), columns(now[2], before[2]),
                 std::string((now[1].workers + 14) / 15, '#'));
      std::fflush(stdout);
      before = now;
    }
    crowd.resize(scope, 0);
  });
}

leat::Task<> demo(leat::Duration length) {
  if (length < 1s) throw std::invalid_argument("--seconds is at least 1");
  const leat::Duration step = length / std::ssize(load);

  auto listener = leat::TcpListener::bind("127.0.0.1:0");
  Crowd crowd{.server = listener.address()};
  example::Service service;
  const auto attend = [&](leat::TcpStream client) { return service.attend(std::move(client)); };

  fmt::print("Backend: {} ({})\n\n", leat::backend(), leat::backend_reason());
  fmt::print(
      "A TCP service on {} has three stages: parse, lookup and reply. A lookup waits {} ms.\n"
      "Nobody has chosen a worker count. Watch lookup's as the clients surge.\n"
      "(ms is a request's mean time in the stage. Idle workers retire sooner than by default.)\n\n",
      listener.address(), example::Service::backend_latency.count());

  leat::Supervisor supervisor({.scan_interval = step / 4}, service.parse, service.lookup,
                              service.reply);
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await leat::when_any(listener.serve(attend), surge(crowd, supervisor, step));
  });
  fmt::print("\n{} requests, {} replies, all correct.\n", crowd.asked, crowd.checked);
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("Shows a staged service tuning itself while its load surges.");
  leat::Duration length = 10s;
  program.add("--seconds", length, "How long it runs");
  return program.run(argc, argv, [&] { return leat::run_main(demo, length); });
}
