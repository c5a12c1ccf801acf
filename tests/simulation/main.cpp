// Runs the random programs of a range of seeds: on virtual time, or on so many real loops.
//
// They run in a child process, so that this one can name the seed whatever ends them: a failed
// check, a crash, a sanitizer, or a loop that never ends.

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>

#include <leat/io/run.hpp>

#include "steps.hpp"

namespace {

using namespace std::chrono_literals;
using simulation::expect;

constexpr unsigned seconds_for_a_seed = 60;

void try_seed(std::uint64_t seed, std::size_t loops) {
  if (loops > 0) {
    leat::run({.threads = loops}, simulation::run_program, seed, 100us, false);
  } else {
    // One in four runs in the order of a real loop, which a shuffle seldom hits on.
    leat::SimulateOptions options;
    if (seed % 4 != 0) options.seed = seed;
    // Several ticks fit the 100 ms over which a stage decides to shed.
    leat::simulate(options, simulation::run_program, seed, 20ms, true);
  }
  expect(simulation::Ticket::outstanding.get() == 0, "an item was lost or delivered twice");
  expect(simulation::Counted::alive.get() == 0, "a destructor did not run once");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) {
    fmt::print(stderr, "usage: {} FIRST_SEED SEEDS [LOOPS]\n", argv[0]);
    return EXIT_FAILURE;
  }
  const std::uint64_t first = std::stoull(argv[1]);
  const std::uint64_t count = std::stoull(argv[2]);
  const std::size_t loops = argc == 4 ? std::stoul(argv[3]) : 0;

  void* const page = mmap(nullptr, sizeof(std::uint64_t), PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  expect(page != MAP_FAILED, "cannot map memory");
  volatile std::uint64_t& seed = *static_cast<std::uint64_t*>(page);

  const pid_t child = fork();
  expect(child >= 0, "cannot fork");
  if (child == 0) {
    // Every failure after a scope's first would be logged.
    leat::log::set_level(leat::log::Level::off);
    for (std::uint64_t index = 0; index < count; ++index) {
      seed = first + index;
      alarm(seconds_for_a_seed);
      try_seed(first + index, loops);
    }
    return EXIT_SUCCESS;
  }

  int status = 0;
  expect(waitpid(child, &status, 0) == child, "cannot wait for the child");
  if (status == 0) {
    fmt::print("{} seeds from {} passed\n", count, first);
    return EXIT_SUCCESS;
  }
  const std::uint64_t failed = seed;
  fmt::print(stderr, "Seed {} failed: {}\n", failed,
             WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "exited with an error");
  if (loops > 0) {
    fmt::print(stderr, "Run its program again, on a new schedule: {} {} 1 {}\n", argv[0], failed,
               loops);
  } else {
    fmt::print(stderr, "Replay it: ./dev simulate --from {} --seeds 1\n", failed);
    fmt::print(stderr, "Or in this build: {} {} 1\n", argv[0], failed);
  }
  return EXIT_FAILURE;
}
