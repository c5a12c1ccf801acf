#pragma once

// The items that a stage has begun, and will give to a handler again.

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include <leat/stages/detail/worker.hpp>

namespace leat::detail {

/// What has become of an item, or a batch, so far.
struct Tries {
  std::size_t failures = 0;
  std::size_t refusals = 0;
  std::optional<TimePoint> first_refusal{};
  /// How many items the stage had done at its last refusal, and how often it has been refused
  /// again although others got through meanwhile.
  std::uint64_t done_before = 0;
  std::size_t times_singled_out = 0;
};

/// What one worker will take at once.
struct Retry {
  struct Item {
    std::shared_ptr<void> box;
    CallRequest* call;
    std::size_t weight;
  };

  std::list<Item> items{};
  Tries tries{};
  /// Empty if it need not pause.
  std::optional<TimePoint> due{};
  /// False for items that were only taken together with one that failed.
  bool is_repeat = true;
};

/// Retries that run one after the other, and what keeps their place until the last has.
struct RetryChain {
  using Calendar = std::multimap<TimePoint, RetryChain*>;

  static Calendar::node_type make_entry() {
    Calendar calendar;
    return calendar.extract(calendar.emplace());
  }

  std::list<Retry> retries{};
  std::vector<void*> keys{};
  std::uint64_t ticket = 0;

  /// Where `Retries` keeps it.
  std::list<RetryChain>* list = nullptr;
  std::list<RetryChain>::iterator position{};
  /// Its entry among the chains that wait for a time, and where that is while it is in use.
  Calendar::node_type entry = make_entry();
  Calendar::iterator appointment{};
};

/// A stage's chains of retries. Nothing here allocates, since the worker that fails has made the
/// chains. The stage's lock guards it.
class Retries {
 public:
  /// False while any chain has not ended, even if it has no items left.
  [[nodiscard]] bool empty() const noexcept { return chains_ == 0; }
  [[nodiscard]] std::size_t items() const noexcept { return items_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }
  [[nodiscard]] std::uint64_t repeated() const noexcept { return repeated_; }
  /// Whether there is a chain that no worker has.
  [[nodiscard]] bool has_unclaimed() const noexcept { return chains_ > claimed_.size(); }
  /// How many chains a worker could take now.
  [[nodiscard]] std::size_t ready() const noexcept { return ready_.size(); }
  /// A chain whose items have all been withdrawn, and which has yet to give up its place, or null.
  [[nodiscard]] RetryChain* spent() noexcept { return spent_.empty() ? nullptr : &spent_.front(); }
  [[nodiscard]] bool has_spent() const noexcept { return !spent_.empty(); }
  /// Any call that is among the items, or null.
  [[nodiscard]] CallRequest* any_call() noexcept;

  /// Takes the last of `fresh`. Its retries go to the front of `chain`, or with none it becomes a
  /// chain of its own. Returns the chain that has them, which `schedule` must be called for.
  RetryChain& adopt(std::list<RetryChain>& fresh, RetryChain* chain) noexcept;
  /// Lets a chain that no worker has any more be taken, once it is due.
  void schedule(RetryChain& chain) noexcept;
  /// Makes the chains ready that are due at `time`, and returns when the next one is.
  TimePoint release(TimePoint time) noexcept;

  /// Claims the first ready chain for a worker. `schedule` or `end` must follow.
  RetryChain& claim() noexcept;
  /// Moves the chain's first retry to the worker's inputs, and returns its history.
  Tries take(RetryChain& chain, Worker& worker);
  void end(RetryChain& chain) noexcept;

  void withdraw(CallRequest& call) noexcept;
  /// The tickets of all chains, once the stage has no workers.
  template <class Visit>
  void for_each_ticket(Visit visit) const {
    for (const auto* chains : {&waiting_, &ready_, &spent_}) {
      for (const RetryChain& chain : *chains) visit(chain.ticket);
    }
  }
  /// Once the stage has no workers and no calls: moves one item to `carrier`, or destroys it if
  /// its move throws. False if there is none.
  bool evict_one(Worker& carrier) noexcept;

 private:
  void move(RetryChain& chain, std::list<RetryChain>& to,
            std::list<RetryChain>::iterator before) noexcept;
  void remove(Retry& retry, std::list<Retry::Item>::iterator item) noexcept;

  std::list<RetryChain> waiting_;
  /// When each of those is due.
  RetryChain::Calendar calendar_;
  std::list<RetryChain> ready_;
  std::list<RetryChain> claimed_;
  std::list<RetryChain> spent_;
  /// The `key` of each of these is its chain.
  List<QueueEntry> calls_;
  std::size_t chains_ = 0;
  std::size_t items_ = 0;
  std::size_t bytes_ = 0;
  std::uint64_t repeated_ = 0;
};

}  // namespace leat::detail
