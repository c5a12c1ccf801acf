#pragma once

// Tells bad entries from a handler that can do nothing, as when its database is away.
//
// An entry's failure is *explained* by the success of an attempt that began after its own and ended
// after it too: the handler works, so the entry may be to blame. Two entries with unexplained
// failures suggest an outage. Entries then run one at a time, as probes, until one succeeds.
//
// An entry that has been explained is never evidence again, so bad ones that are left at the end of
// a stream are no outage, however often they fail. A probe's success is weaker, since an outage may
// pause and come back: it takes two of them to explain an entry.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>

#include <leat/redis/consumer.hpp>
#include <leat/runtime/detail/list.hpp>
#include <leat/runtime/event.hpp>
#include <leat/runtime/mutex.hpp>

namespace leat::detail::redis {

class Outage {
 public:
  /// The right to run while an outage is suspected. Empty at other times.
  using Probe = std::optional<Mutex::Guard>;
  /// Attempts are numbered in the order in which they begin.
  using Attempt = std::uint64_t;

  /// Kept with each entry.
  class EntryRecord : public ListNode {
   public:
    EntryRecord() = default;
    EntryRecord(const EntryRecord&) = delete;
    EntryRecord& operator=(const EntryRecord&) = delete;
    ~EntryRecord() {
      if (linked()) unlink();
    }

   private:
    friend Outage;
    Attempt failed_in_ = 0;
    bool has_seen_an_outage_end_ = false;
    bool explained_ = false;
  };

  explicit Outage(const leat::redis::ConsumerOptions& options) noexcept : options_(options) {}

  Attempt begin_attempt() noexcept { return ++attempts_; }
  [[nodiscard]] bool is_latest(Attempt attempt) const noexcept { return attempt == attempts_; }
  void note_success(Attempt attempt);
  void note_failure(Attempt attempt, EntryRecord& entry);

  /// Begins to suspect an outage, if the evidence says so. Failures are quicker than successes, so
  /// this is left until a decision depends on it.
  void review();
  /// Whether the last review found some evidence, and the failure of one new entry would decide.
  [[nodiscard]] bool is_in_doubt() const noexcept { return in_doubt_; }
  [[nodiscard]] bool is_suspected() const noexcept { return since_.has_value(); }
  /// Whether one is suspected, and has not lasted for `max_outage`.
  [[nodiscard]] bool excuses_failures() const noexcept;

  /// Wait until it is the caller's turn to probe, or no outage is suspected. Held entries take
  /// turns in order, and every other turn goes to the reading of a new one.
  Task<Probe> probe_with_held();
  Task<Probe> probe_with_unread();
  /// Puts off the next probe, after one that did not succeed.
  void pause_probes();

 private:
  static constexpr std::size_t enough_evidence = 2;

  Task<Probe> unless_over(Task<Mutex::Guard> turn);
  Task<Mutex::Guard> take_turn();
  Task<Mutex::Guard> line_up();

  const leat::redis::ConsumerOptions& options_;
  Attempt attempts_ = 0;
  List<EntryRecord> unexplained_;
  /// The latest few attempts whose failures are unexplained, even if their entries have gone.
  std::set<Attempt> evidence_;
  bool in_doubt_ = false;

  std::optional<TimePoint> since_;
  Attempt first_probe_ = 0;
  std::size_t failed_probes_ = 0;
  TimePoint next_probe_;
  Mutex held_line_;
  Mutex turn_;
  Event over_;
};

}  // namespace leat::detail::redis
