#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <leat/stages/detail/inputs.hpp>
#include <leat/stages/detail/request.hpp>

namespace leat::detail {

/// How much a worker may take at once.
class Portion {
 public:
  Portion(std::size_t most_items, std::size_t most_bytes) noexcept
      : items(most_items), bytes_(most_bytes) {}

  /// Counts an item's weight, if that fits. The first always does.
  bool fits(std::size_t weight) noexcept {
    if (taken_ && (*taken_ > bytes_ || weight > bytes_ - *taken_)) return false;
    taken_ = taken_.value_or(0) + weight;
    return true;
  }

  [[nodiscard]] bool limits_bytes() const noexcept { return bytes_ != SIZE_MAX; }

  std::size_t items;

 private:
  std::size_t bytes_;
  std::optional<std::size_t> taken_;
};

/// A stage's queue, for the code that does not know the type of its items.
/// The stage's lock guards it.
class Queue {
 public:
  struct Counts {
    std::size_t size;
    /// The items that do not wait for an earlier one with their key.
    std::size_t ready;
    /// How many of those could run at the same time.
    std::size_t independent;
  };

  struct Next {
    /// False if there is nothing, or it has a stamp or has been passed over.
    bool is_plain = false;
    /// Null for an item that was injected.
    CallRequest* call = nullptr;
  };

  Queue() = default;
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  virtual ~Queue() = default;

  [[nodiscard]] Counts counts() const noexcept {
    return {size_, size_ - held_up_, size_ - behind_};
  }
  /// The weight of its items. Either all of them have one, or none has.
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }
  /// The earliest stamp of an item that is not a call. Every item must have one.
  [[nodiscard]] virtual std::optional<TimePoint> oldest() noexcept = 0;
  /// The call that is next to be taken, if that is a call and has not been passed over.
  [[nodiscard]] virtual CallRequest* first_call() noexcept = 0;
  /// Lets other items overtake that call, but none with its key. With nothing else to take, a
  /// worker gets the newest of such calls, which has the best chance.
  virtual void pass_over_first_call() noexcept = 0;
  /// How many of the items are such calls.
  [[nodiscard]] std::size_t passed_over() const noexcept { return passed_over_; }

  /// Says that the weights will not be those of `weight_of`. Only while it is empty.
  virtual void expect_other_weights() noexcept {}

  /// If one of these throws, the item has not been moved from.
  virtual void push(void* item, std::optional<TimePoint> stamp,
                    std::optional<std::size_t> weight) = 0;
  virtual void push(CallRequest& call) = 0;
  virtual void withdraw(CallRequest& call) noexcept = 0;

  /// Moves a portion of the items into `inputs`, which must be empty.
  virtual void take(Inputs& inputs, Portion& most) = 0;
  /// What `take` would give first, once the keys of `held` were released.
  [[nodiscard]] virtual Next next(const Inputs& held) noexcept = 0;
  /// Lets other workers have the keys of `inputs`.
  virtual void release(Inputs& /*inputs*/) noexcept {}

  /// Moves out the items, but not the calls, that were stamped up to `time`; with no time, all of
  /// them. Short of memory it moves fewer. An item whose move throws is destroyed.
  virtual void evict(Inputs& inputs, std::optional<TimePoint> time) noexcept = 0;

 protected:
  // These are kept here, and not asked for, since the stage reads them after every change.
  void add_items(std::size_t count) noexcept { size_ += count; }
  void remove_items(std::size_t count) noexcept { size_ -= count; }
  /// For a queue in which some items wait for others.
  void add_counts(Counts counts) noexcept {
    size_ += counts.size;
    held_up_ += counts.size - counts.ready;
    behind_ += counts.size - counts.independent;
  }
  void remove_counts(Counts counts) noexcept {
    size_ -= counts.size;
    held_up_ -= counts.size - counts.ready;
    behind_ -= counts.size - counts.independent;
  }
  void set_passed_over(CallRequest& call, bool is) noexcept {
    call.set_state(is ? CallRequest::State::passed_over : CallRequest::State::queued);
    is ? ++passed_over_ : --passed_over_;
  }
  void add_bytes(std::size_t weight) noexcept { bytes_ += weight; }
  void remove_bytes(std::size_t weight) noexcept { bytes_ -= weight; }

 private:
  std::size_t size_ = 0;
  /// The items that are not ready, and those that are not independent.
  std::size_t held_up_ = 0;
  std::size_t behind_ = 0;
  std::size_t passed_over_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace leat::detail
