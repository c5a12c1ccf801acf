#include <filesystem>
#include <random>
#include <span>

#include <leat/stages.hpp>

#include "common.hpp"

namespace bench {
namespace {

constexpr Number block_size = 4096;

/// The runner fills each block with its own number. Only bytes of the right block are counted.
Task<Sample> file_read(const Job& job) {
  const Number blocks = std::filesystem::file_size(job.args.at(0)) / block_size;
  auto file = co_await leat::File::open(job.args.at(0));
  std::minstd_rand random;
  const Meter meter;
  Number bytes = 0;
  const auto reader = [&](Number first) -> Task<> {
    std::vector<Number> words(block_size / sizeof(Number));
    const auto buffer = std::as_writable_bytes(std::span(words));
    for (Number i = first; i < job.count; i += in_flight) {
      const Number block = random() % blocks;
      const std::size_t size = co_await file.read_at(block * block_size, buffer);
      if (words.front() == block && words.back() == block) bytes += size;
    }
  };
  co_await spawn_and_join(in_flight, reader);
  co_return meter.read(bytes);
}

Task<Sample> lines(const Job& job) {
  Number sum = 0;
  leat::Stage<std::string> count({.name = "count"},
                                 [&sum](const std::string& line) { sum += line.size(); });
  leat::Supervisor supervisor(count);
  const Meter meter;
  co_await supervisor.run([&]() -> Task<> {
    leat::Reader in(co_await leat::File::open(job.args.at(0)));
    while (auto line = co_await in.read_line()) co_await count.inject(std::move(*line));
  });
  co_return meter.read(sum);
}

const Workload file_workloads[] = {
    {"file-read", on_one_loop(file_read)},
    {"lines", on_one_loop(lines)},
};

}  // namespace
}  // namespace bench
