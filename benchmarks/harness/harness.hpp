#pragma once

// What every C++ benchmark program shares. A program is run as `PROGRAM WORKLOAD COUNT [ARG...]`.
// It either prints one Sample, as JSON, or is a server: it prints its port and runs until killed.

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace bench {

using Number = std::uint64_t;

struct Job {
  Number count = 0;  ///< How many operations to do.
  std::vector<std::string> args;
};

struct Sample {
  std::int64_t wall_ns = 0;
  std::int64_t cpu_ns = 0;
  std::int64_t bytes = 0;  ///< Growth of the resident set.
  Number checksum = 0;
  /// Only from a client that times each request.
  std::int64_t p50_ns = 0;
  std::int64_t p99_ns = 0;
  std::int64_t p999_ns = 0;
};

/// Measures a process, all its threads included, from construction.
class Meter {
 public:
  explicit Meter(pid_t process = getpid());
  [[nodiscard]] Sample read(Number checksum) const;

 private:
  pid_t process_;
  Sample start_;
};

/// Adds a workload to the program. Declare one at namespace scope.
struct Workload {
  Workload(const char* name, std::function<Sample(const Job&)> run);
};

/// Tells the runner that a server is listening on this loopback port.
void announce(std::uint16_t port);

/// How many cores the runner has pinned this process to.
unsigned cores();

// The workloads' shapes. The Go and Tokio programs have the same numbers.
inline constexpr Number spawn_batch = 1000;
inline constexpr Number queue_capacity = 1024;
inline constexpr Number in_flight = 64;
inline constexpr Number callers = 1000;
inline constexpr Number skynet_fanout = 10;
inline constexpr std::size_t echo_buffer_size = 16384;
inline constexpr std::chrono::seconds long_timeout{10};

constexpr std::chrono::milliseconds nap(Number task) {
  return std::chrono::milliseconds(1 + task % 10);
}
constexpr Number skynet_leaves(Number tasks) {
  return (tasks * (skynet_fanout - 1) + 1) / skynet_fanout;
}

/// The least `n` for which the recursive fib(n) makes at least `calls` calls.
constexpr Number fib_argument(Number calls) {
  Number n = 1;
  for (Number before = 1, made = 1; made < calls; ++n) {
    before = std::exchange(made, made + before + 1);
  }
  return n;
}

/// One of the pipeline's four stages.
inline constexpr auto light_step = [](Number x) { return x * 3 + 1; };

/// The same with about 0.5 µs of work: a chain of multiplications that the compiler must keep.
inline constexpr auto heavy_step = [](Number x) {
  for (int round = 0; round < 400; ++round) {
    x = x * 6364136223846793005U + 1;
    asm volatile("" : "+r"(x));
  }
  return x;
};

}  // namespace bench
