#include "harness.hpp"

#include <sched.h>

#include <cstdio>
#include <ctime>
#include <fstream>
#include <map>
#include <system_error>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace bench {
namespace {

auto& workloads() {
  static std::map<std::string, std::function<Sample(const Job&)>> by_name;
  return by_name;
}

std::int64_t nanoseconds(clockid_t clock) {
  timespec time{};
  if (clock_gettime(clock, &time) != 0) {
    throw std::system_error(errno, std::system_category(), "clock_gettime");
  }
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

std::int64_t cpu_time(pid_t process) {
  clockid_t clock{};
  if (const int error = clock_getcpuclockid(process, &clock)) {
    throw std::system_error(error, std::system_category(), "clock_getcpuclockid");
  }
  return nanoseconds(clock);
}

std::int64_t resident_bytes(pid_t process) {
  std::ifstream statm(fmt::format("/proc/{}/statm", process));
  statm.exceptions(std::ios::failbit);
  std::int64_t mapped = 0;
  std::int64_t resident = 0;
  statm >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

}  // namespace

Meter::Meter(pid_t process) : process_(process) {
  start_.bytes = resident_bytes(process);
  start_.cpu_ns = cpu_time(process);
  start_.wall_ns = nanoseconds(CLOCK_MONOTONIC);
}

Sample Meter::read(Number checksum) const {
  return {.wall_ns = nanoseconds(CLOCK_MONOTONIC) - start_.wall_ns,
          .cpu_ns = cpu_time(process_) - start_.cpu_ns,
          .bytes = resident_bytes(process_) - start_.bytes,
          .checksum = checksum};
}

Workload::Workload(const char* name, std::function<Sample(const Job&)> run) {
  workloads().emplace(name, std::move(run));
}

void announce(std::uint16_t port) {
  fmt::print("{}\n", port);
  std::fflush(stdout);
}

unsigned cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    throw std::system_error(errno, std::system_category(), "sched_getaffinity");
  }
  return static_cast<unsigned>(CPU_COUNT(&allowed));
}

}  // namespace bench

int main(int argc, char** argv) try {
  std::string name;
  bench::Job job;
  CLI::App app("Runs one workload once. `./dev bench` compares many runs.");
  app.add_option("workload", name)->required()->check(CLI::IsMember(bench::workloads()));
  app.add_option("count", job.count, "How many operations to do");
  app.add_option("args", job.args, "Whatever else the workload takes");
  CLI11_PARSE(app, argc, argv);

  const bench::Sample sample = bench::workloads().at(name)(job);
  fmt::print(R"({{"wall_ns": {}, "cpu_ns": {}, "bytes": {}, "checksum": {}, )", sample.wall_ns,
             sample.cpu_ns, sample.bytes, sample.checksum);
  fmt::print("\"p50_ns\": {}, \"p99_ns\": {}, \"p999_ns\": {}}}\n", sample.p50_ns, sample.p99_ns,
             sample.p999_ns);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
