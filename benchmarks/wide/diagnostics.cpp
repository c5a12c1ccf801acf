#include <fcntl.h>

#include <fstream>
#include <stdexcept>

#include "spread.hpp"
#include "wide.hpp"

namespace bench {
namespace {

Sample log_lines(const Job& job) {
  const std::string text(size_of(job), 'x');
  Number next = 0;
  Number sum = 0;
  leat::log::set_sink([&](leat::log::Level, std::string_view line) {
    if (line.ends_with(text)) sum += next++;
  });
  const Meter meter;
  for (Number i = 0; i < job.count; ++i) leat::log::error("{} {}", i, text);
  return meter.read(sum);
}

/// The tasks are parked, and the dump is an operation for each.
Task<Sample> dump_tasks(const Job& job) {
  leat::Event dumped;
  Sample sample;
  Number sum = 0;
  co_await spawn_and_join(job.count, [&](Number i) -> Task<> {
    sum += i;
    if (i + 1 < job.count) co_return co_await dumped.wait();
    const Meter meter;
    sample = meter.read(leat::dump_tasks().empty() ? 0 : sum);
    dumped.set();
  });
  co_return sample;
}

Sample simulate(const Job& job) {
  return leat::simulate([&job] {
    return in_a_crowd(job, [](Number i) -> Task<Number> {
      co_await leat::sleep(nap(i));
      co_return i;
    });
  });
}

/// The default sink, with standard error in a file. The checksum is of the lines that are there.
Task<Sample> log_to_file(const Job& job) {
  const std::string path = job.args.at(1) + "/log";
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (file < 0 || dup2(file, STDERR_FILENO) < 0) throw std::runtime_error("cannot write " + path);
  close(file);
  Sample sample = co_await in_a_spread_crowd(job, [](Number i) {
    leat::log::error("a request was refused, and its number is #{}", i);
    return later(0);
  });
  std::ifstream lines(path);
  for (std::string line; std::getline(lines, line);) {
    if (const auto mark = line.find('#'); mark != std::string::npos) {
      sample.checksum += std::stoull(line.substr(mark + 1));
    }
  }
  co_return sample;
}

const OnOneTwoAndEightLoops spread_diagnostic_workloads[] = {
    {"log-default", log_to_file},
};

const Workload diagnostic_workloads[] = {
    {"log", log_lines},
    {"dump_tasks", on_one_loop(dump_tasks)},
    {"simulate", simulate},
};

}  // namespace
}  // namespace bench
