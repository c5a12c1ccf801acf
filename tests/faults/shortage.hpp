#pragma once

// Makes memory, threads and descriptors run out. The program replaces `operator new`, and the
// linker sends the other calls here, so the library pays nothing for it.

#include <cstddef>
#include <functional>

namespace faults {

enum class Resource { memory, thread, descriptor };

/// For its lifetime, refuses the request after the first `granted`, and if `lasting` all later
/// ones.
class Shortage {
 public:
  Shortage(Resource resource, std::size_t granted, bool lasting) noexcept;
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;
  ~Shortage();

  /// Whether a request has been refused.
  [[nodiscard]] static bool struck() noexcept;
};

/// For its lifetime, `operator new` fails once it holds `bytes` more than it did at the start.
class MemoryCap {
 public:
  explicit MemoryCap(std::size_t bytes) noexcept;
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
  ~MemoryCap();
};

/// Counts a request for `resource`, and tells whether it is to fail.
bool is_refused(Resource resource) noexcept;

/// The blocks that `operator new` has given out and not got back.
std::ptrdiff_t blocks_in_use() noexcept;

/// Runs `program` with its first request for `resource` refused, then its second, and so on until
/// it asks for no more. Then it does so again with shortages that last. Each run must return true,
/// or throw an exception that names the shortage, and must leave no memory or descriptor behind.
/// `check` runs after each, once the shortage is over.
void refuse_each(Resource resource, const std::function<bool()>& program,
                 const std::function<void()>& check = {});

}  // namespace faults
