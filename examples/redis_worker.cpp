// One of any number of workers, on any machines, that share the jobs of a Redis stream. Try it
// with:
//   redis-cli XADD jobs '*' n 7; redis-cli XRANGE results - +
//
// A job is acknowledged once its result is in Redis, so killing a worker loses none, though some
// results may then appear twice. A job whose n is not an integer of 64 bits goes to jobs:dead.

#include <charconv>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include <leat/redis.hpp>
#include <leat/stages.hpp>

#include "common/program.hpp"

using namespace std::chrono_literals;
namespace redis = leat::redis;

namespace {

struct Settings {
  std::string host = "127.0.0.1";
  std::uint16_t port = 6379;
  std::string name;
  std::chrono::milliseconds work = 0ms;
  std::chrono::milliseconds reclaim_after = 5s;
  leat::Duration grace = 5s;
};

std::int64_t parse(const std::string& text) {
  std::int64_t n = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, n);
  if (error == std::errc() && rest == end) return n;
  throw std::runtime_error(fmt::format("n is '{:.40}', which is no integer of 64 bits", text));
}

redis::Options server_of(const Settings& settings) {
  const bool is_ipv6 = settings.host.find(':') != std::string::npos;
  const std::string host = is_ipv6 ? "[" + settings.host + "]" : settings.host;
  // As for redis-cli, since anyone can read a command line.
  const char* const password = std::getenv("REDISCLI_AUTH");
  return {.address = fmt::format("{}:{}", host, settings.port),
          .password = password != nullptr ? password : ""};
}

leat::Task<> work(Settings settings) {
  const redis::Options server = server_of(settings);
  redis::Client client(server);
  redis::Producer results(client, "results");
  redis::Consumer jobs(server, {.stream = "jobs",
                                .group = "workers",
                                .name = settings.name,
                                .reclaim_after = settings.reclaim_after,
                                .max_attempts = 3,
                                .retry_delay = 100ms});

  leat::Stage<redis::Entry> squaring({.name = "square"}, [&](redis::Entry job) -> leat::Task<> {
    co_await leat::sleep(settings.work);
    const std::string& text = job.at("n");
    const std::int64_t n = parse(text);
    co_await results.add("n", text, "square", fmt::format("{}", __int128_t{n} * n));
  });

  const auto stop_on_signal = [&]() -> leat::Task<> {
    leat::Task<int> signal = leat::signal(SIGINT, SIGTERM);
    fmt::print("{} reads jobs from {} ({})\n", settings.name, server.address, leat::backend());
    std::fflush(stdout);
    co_await std::move(signal);
    jobs.stop(settings.grace);
  };

  leat::Supervisor supervisor(squaring);
  co_await supervisor.run(
      [&]() -> leat::Task<> { co_await leat::when_all(stop_on_signal, jobs.run(squaring)); });
  fmt::print("{}\n", supervisor.report());
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program(
      "Squares the field n of each entry of the Redis stream jobs, into the stream results. "
      "A password is read from REDISCLI_AUTH.");
  Settings settings;
  program.add("--host", settings.host, "Where Redis runs, or any server of a cluster");
  program.add("--port", settings.port, "Its port");
  program.add("--name", settings.name, "This worker's name, which no other running one may have");
  program.add("--work-ms", settings.work, "How long each job takes");
  program.add("--reclaim-after-ms", settings.reclaim_after,
              "How long a worker may be silent before its jobs are taken over");
  program.add("--grace", settings.grace, "How long jobs may go on after SIGINT or SIGTERM");
  return program.run(argc, argv, [&] { return leat::run_main(work, settings); });
}
