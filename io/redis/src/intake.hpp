#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "group.hpp"

namespace leat::detail::redis {

/// The ID of each entry that a consumer holds, and how often it had been delivered before.
/// A server that has lost data may give an ID out twice.
using Held = std::multimap<std::string, std::size_t, std::less<>>;

/// Finds a consumer's next entries: first those that are pending under its own name, then from time
/// to time those that others have left idle, and otherwise new ones. For one task.
class Intake {
 public:
  struct Batch {
    std::vector<Entry> fresh;
    /// These are ours now, and are yet to be fetched.
    std::vector<Pending> claimed;
  };

  /// The longest that `next` waits on a server that is well.
  static constexpr Milliseconds longest_block{250};

  Intake(ConsumerGroup& group, const ConsumerOptions& options, const Held& held) noexcept
      : group_(group), options_(options), held_(held) {}

  /// Gives up to `most` entries, and often none. Throws only the failures that will not pass.
  Task<Batch> next(std::size_t most);

 private:
  using Whose = ConsumerGroup::Whose;

  /// A pass through the pending entries, a page at a time.
  struct Sweep {
    Whose whose;
    std::string after{};
  };

  Task<Batch> try_next(std::size_t most);
  Task<std::vector<Pending>> sweep_page(std::size_t most);
  Task<std::vector<Pending>> claim(std::vector<Pending> wanted);
  Task<> remove_dead_consumers();
  [[nodiscard]] bool may_reclaim();

  ConsumerGroup& group_;
  const ConsumerOptions& options_;
  const Held& held_;

  std::optional<Sweep> sweep_ = Sweep{Whose::own};
  TimePoint next_sweep_;
  TimePoint next_removal_;
  bool group_missing_ = false;
  bool group_seen_ = false;
  std::size_t failures_in_a_row_ = 0;
  RetryLog retry_log_;

  /// The connection that `connected_at_` speaks of.
  std::uint64_t connection_ = 0;
  TimePoint connected_at_;
};

/// How often held entries are renewed, and idle ones looked for.
Duration round_time(const ConsumerOptions& options) noexcept;

}  // namespace leat::detail::redis
