#pragma once

// The simulation's own books, kept apart from the stages' counts. Safe from any thread.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <leat/stages/stats.hpp>

#include "oracle.hpp"

namespace simulation {

/// One item's visit to one stage.
struct Entry {
  std::size_t stage = 0;
  /// The entries of one stream arrive in the order of their numbers.
  std::optional<std::size_t> stream{};
  bool is_call = false;
  std::size_t number = 0;
  bool accepted = false;
  bool is_output = false;
  /// How often a handler or `on_drop` was given it.
  int seen = 0;
  /// Whether its handler has succeeded, or `on_error` or `on_drop` has been given it.
  bool settled = false;
};

/// It cannot be copied, and one that was moved from cannot be used.
struct Item {
  Entry* entry;
  std::unique_ptr<std::uint64_t> seed;
  int hops_left;
  int key;
  /// For an output: false if it answers a call.
  bool for_next = false;
  Counted counted{};
};

class Ledger {
 public:
  struct Rules {
    std::size_t max_workers;
    bool keyed;
    /// Whether a handler may be given an item again, or time out.
    bool retries;
  };

  void add_stage(Rules rules) { stages_.push_back({rules}); }

  Entry* open(Entry entry) {
    const std::lock_guard guard(mutex_);
    entry.number = entries_.size();
    return &entries_.emplace_back(entry);
  }

  void accepted(Entry& entry) {
    const std::lock_guard guard(mutex_);
    entry.accepted = true;
  }

  void dropped(const Item& item) {
    const std::lock_guard guard(mutex_);
    ++item.entry->seen;
    settle(*item.entry);
  }

  void failed(const Item& item) {
    const std::lock_guard guard(mutex_);
    settle(*item.entry);
  }

  /// How often the item has been given to a handler.
  int runs(const Item& item) {
    const std::lock_guard guard(mutex_);
    return item.entry->seen;
  }

  /// A handler's stay with one item or one batch.
  class Stay {
   public:
    Stay(Ledger& ledger, std::size_t stage, std::span<Item> items)
        : ledger_(ledger), stage_(stage), items_(items) {
      const std::lock_guard guard(ledger.mutex_);
      Page& page = ledger.stages_[stage];
      expect(++page.running <= page.rules.max_workers, "more handlers than max_workers");
      for (const Item& item : items) {
        const bool is_repeat = item.entry->seen++ > 0;
        expect(!item.entry->settled, "an item was handled after its end");
        expect(item.entry->stage == stage && item.seed, "an item is not the one sent");
        if (!page.rules.keyed && page.rules.max_workers > 1) continue;
        const int key = page.rules.keyed ? item.key : 0;
        const Stay*& holder = page.holders[key];
        expect(holder == nullptr || holder == this, "two handlers hold one key");
        holder = this;
        if (!item.entry->stream || is_repeat) continue;
        std::size_t& last = page.last_numbers[{key, *item.entry->stream}];
        expect(std::exchange(last, item.entry->number) <= item.entry->number, "out of order");
      }
    }
    Stay(const Stay&) = delete;
    Stay& operator=(const Stay&) = delete;

    ~Stay() {
      const std::lock_guard guard(ledger_.mutex_);
      Page& page = ledger_.stages_[stage_];
      --page.running;
      page.failed += failed;
      page.finished += finished;
      for (const Item& item : items_.first(finished)) settle(*item.entry);
      std::erase_if(page.holders, [this](const auto& holder) { return holder.second == this; });
    }

    std::size_t failed = 0;
    std::size_t finished = 0;

   private:
    Ledger& ledger_;
    std::size_t stage_;
    std::span<Item> items_;
  };

  /// Compares the books at rest. `drained` is false if the supervisor was stopped.
  void audit(std::size_t stage, const leat::StageStats& stats, bool drained) {
    const Page& page = stages_[stage];
    std::uint64_t seen = 0;
    std::uint64_t unseen_calls = 0;
    for (const Entry& entry : entries_) {
      if (entry.stage != stage) continue;
      expect(entry.seen <= 1 || page.rules.retries, "an item was handled or dropped twice");
      const bool owed = entry.accepted || (drained && entry.is_output);
      expect(entry.seen > 0 || !owed, "an item was lost");
      expect(entry.settled || !(owed && drained && page.rules.retries), "a retry was lost");
      seen += entry.seen > 0 ? 1 : 0;
      unseen_calls += entry.seen == 0 && entry.is_call ? 1 : 0;
    }
    expect(stats.accepted == stats.done + stats.failed + stats.dropped,
           "accepted is not done + failed + dropped");
    expect(stats.queued + stats.workers + stats.busy + stats.blocked == 0,
           "a stage is not at rest");
    // A call that was given up may or may not have got into the queue.
    expect(seen <= stats.accepted && stats.accepted <= seen + unseen_calls, "accepted is wrong");
    expect(stats.bytes == 0, "a stage at rest has bytes");
    // Only an item's last failure counts.
    expect(stats.failed == page.failed || page.rules.retries, "failed is wrong");
    expect(drained ? stats.done == page.finished : stats.done <= page.finished, "done is wrong");
  }

 private:
  static void settle(Entry& entry) {
    expect(!std::exchange(entry.settled, true), "an item ended twice");
  }

  struct Page {
    Rules rules;
    std::size_t running = 0;
    std::uint64_t failed = 0;
    std::uint64_t finished = 0;
    std::map<int, const Stay*> holders{};
    std::map<std::pair<int, std::size_t>, std::size_t> last_numbers{};
  };

  std::mutex mutex_;
  std::deque<Entry> entries_;
  std::vector<Page> stages_;
};

}  // namespace simulation
