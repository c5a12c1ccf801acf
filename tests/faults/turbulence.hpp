#pragma once

// Makes reads, writes and waits come up short or fail, on both drivers. The linker sends the system
// calls here, and io_uring's entries are changed on their way into the kernel.

#include <cstddef>
#include <cstdint>
#include <vector>

namespace faults {

/// For its lifetime, one call in three moves only a part of its bytes, or says EINTR or EAGAIN.
/// One in `one_in` fails with one of `errors`, if that is an error which the call can give.
/// The seed decides which, and an odd one stands for a kernel without `RWF_NOSIGNAL`. It is made
/// and destroyed only while no loop runs.
class Turbulence {
 public:
  explicit Turbulence(std::uint64_t seed, std::vector<int> errors = {}, unsigned one_in = 20);
  Turbulence(const Turbulence&) = delete;
  Turbulence& operator=(const Turbulence&) = delete;
  ~Turbulence();

  /// How many calls it has upset.
  [[nodiscard]] static std::size_t count() noexcept;
};

/// How many times a folder has been synced, with or without turbulence.
std::size_t folders_synced() noexcept;

}  // namespace faults
