#pragma once

// The loops that run in this process, for diagnostics to find from any thread.
//
// Invariant: a loop and its thread are alive while it is listed, so whoever holds the registry's
// mutex may post to it and read its activity.

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <leat/runtime/detail/job.hpp>
#include <leat/runtime/detail/list.hpp>

namespace leat::detail {

class Loop;

/// A loop's part of a task dump, shared by all who wait for it.
struct DumpPart {
  bool begun = false;
  std::optional<std::string> text;
};

/// A loop's place in the registry, guarded by its mutex. As a job, it writes the loop's `DumpPart`.
struct Listing final : ListNode, Job {
  explicit Listing(Loop& listed) noexcept : loop(listed) {}
  void run() noexcept override;

  /// As in "loop 2". It does not change while the loop is listed, so this needs no mutex.
  [[nodiscard]] std::string name() const;

  Loop& loop;
  std::size_t runtime = 0;
  bool simulated = false;
  bool posted = false;
  /// Null unless a dump waits for the loop, or the loop is inside one.
  std::shared_ptr<DumpPart> part;
};

class LoopRegistry {
 public:
  static LoopRegistry& instance() noexcept;

  /// Both on the loop's thread. A runtime's loop 0 is added first, and removed last.
  void add(Listing& listing) noexcept;
  void remove(Listing& listing) noexcept;

  /// By runtime and index, with simulations last. Called under the mutex.
  std::vector<Listing*> in_order();

  std::mutex mutex;
  std::condition_variable part_written;
  List<Listing> listings;

 private:
  std::size_t free_runtime_number() noexcept;
};

}  // namespace leat::detail
