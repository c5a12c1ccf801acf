// libFuzzer's entry points. LEAT_FUZZ_TARGET names the target, and without it the names are listed.
// If LEAT_FUZZ_SEEDS names a folder, the target's generated inputs are written there first.

#include <cstdint>
#include <cstdlib>
#include <fstream>

#include <fmt/core.h>

#include "target.hpp"

namespace {

fuzz::Target chosen;

void write_seeds(const char* folder) {
  for (unsigned number = 0; number < 256; ++number) {
    std::ofstream(fmt::format("{}/seed-{}", folder, number)) << chosen.seed(number);
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("LEAT_FUZZ_TARGET");
  for (const fuzz::Target& target : fuzz::all_targets()) {
    if (name == nullptr) {
      fmt::print("{}\n", target.name);
    } else if (target.name == name) {
      chosen = target;
      if (const char* folder = std::getenv("LEAT_FUZZ_SEEDS")) write_seeds(folder);
      return 0;
    }
  }
  if (name != nullptr) fmt::print(stderr, "There is no target '{}'.\n", name);
  std::exit(name == nullptr ? EXIT_SUCCESS : EXIT_FAILURE);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen.run({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
