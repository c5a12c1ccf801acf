#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <leat/stages/detail/queue.hpp>
#include <leat/stages/options.hpp>

#include "stage/retries.hpp"
#include "stage/urgency.hpp"

namespace leat::detail {

/// All that waits for a stage's workers: its queue, the injectors that wait for room in that, and
/// the retries. The stage's lock guards it.
///
/// Injectors wait only while the queue is full, or the item of the first is too heavy. A call that
/// is passed over takes up no room, since its item is still the caller's.
class Backlog {
 public:
  /// `title` is "stage 'name'".
  Backlog(Lock& lock, Queue& fifo, const StageOptions& options, const std::string& title);

  void use_keys(std::unique_ptr<Queue> keyed) noexcept;
  void raise_capacity(std::size_t least) noexcept { capacity_ = std::max(capacity_, least); }
  /// From now on, gives one item in `stride` a time stamp. A stage that sheds stamps them all.
  void stamp_one_in(std::size_t stride) noexcept { stride_ = stride; }

  [[nodiscard]] bool has_keys() const noexcept { return keyed_ != nullptr; }
  [[nodiscard]] bool sheds() const noexcept { return sheds_; }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] Queue::Counts counts() const noexcept { return queue_->counts(); }
  [[nodiscard]] Retries& retries() noexcept { return retries_; }
  [[nodiscard]] const Retries& retries() const noexcept { return retries_; }
  [[nodiscard]] const WaitListBase& injectors() const noexcept { return injectors_; }
  [[nodiscard]] std::uint64_t accepted() const noexcept { return accepted_; }
  [[nodiscard]] std::uint64_t dropped() const noexcept { return dropped_; }
  [[nodiscard]] const Error& closed_error() const noexcept { return closed_error_; }
  /// In a stage that sheds: since when the oldest item or call has waited.
  [[nodiscard]] std::optional<TimePoint> oldest() noexcept;

  /// A cycle can put the queue over its capacity, which leaves no room either.
  [[nodiscard]] std::size_t room() const noexcept {
    return capacity_ - std::min(capacity_, used());
  }
  /// Whether an item that arrives now may enter. It never overtakes an injector that waits.
  [[nodiscard]] bool has_room(std::optional<std::size_t> weight) const noexcept {
    return injectors_.empty() && fits(weight);
  }
  /// Whether there are injectors, and the first cannot be admitted; and whether that is for bytes.
  [[nodiscard]] bool holds_back_injectors() const noexcept {
    return !injectors_.empty() && !fits(first_injector().weight);
  }
  [[nodiscard]] bool waits_for_bytes() const noexcept {
    return !injectors_.empty() && !has_bytes_for(first_injector().weight);
  }
  /// Lets some more of the items that `source` injects enter over the capacity. Having the
  /// supervisor admit each would cost a cycle many times what its items do.
  void allow_overflow(const StageCore& source) noexcept;
  /// Counts one such item, and returns true, if this may be one.
  bool take_overflow(const StageCore* source, std::optional<std::size_t> weight) noexcept;
  /// How many items it is over its capacity or its bytes.
  [[nodiscard]] std::size_t excess() const noexcept;

  // In a stage that weighs its items.
  [[nodiscard]] std::size_t queued_bytes() const noexcept { return queue_->bytes(); }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return queued_bytes() + retries_.bytes() + begun_bytes_;
  }
  /// Counts the weight of inputs and outputs that are with the workers or the sequencer.
  void add_bytes(std::size_t weight) noexcept { begun_bytes_ += weight; }
  void remove_bytes(std::size_t weight) noexcept { begun_bytes_ -= weight; }

  /// How many items the fast path may push before one needs a key or a stamp.
  [[nodiscard]] std::size_t plain_pushes() const noexcept {
    return keyed_ || sheds_ ? 0 : next_stamp_ - std::min(next_stamp_, accepted_);
  }
  void count_pushes(std::size_t count) noexcept { accepted_ += count; }
  /// Whether an item has entered, or begun to wait for room, since this was last asked.
  bool had_arrival() noexcept { return std::exchange(arrival_, false); }
  void forget_arrival() noexcept { arrival_ = false; }
  /// Work that becomes ready after a pause is an arrival too.
  void note_arrival() noexcept { arrival_ = true; }

  /// Accepts an item, whether or not there is room.
  void push(void* item, std::optional<std::size_t> weight);
  /// The same for a request. False, with that failed, if `key_by` or the item's move throws.
  bool accept(StageRequest& request) noexcept;
  /// Parks the running fiber until `request` is admitted.
  void wait_for_room(StageRequest& request) noexcept;
  /// Accepts the item of one waiting injector, whether or not there is room.
  void admit(StageRequest& request, Urgency urgency = Urgency::at_once) noexcept;
  void admit_while_there_is_room(Urgency urgency = Urgency::at_once) noexcept;

  /// Lets other work overtake the first calls, for as long as those are late.
  void pass_over_late_calls(Duration service) noexcept;
  /// Moves some items into `inputs`.
  void take(Inputs& inputs, Portion& most);
  [[nodiscard]] Queue::Next next(const Inputs& held) noexcept { return queue_->next(held); }
  /// Lets other workers have the keys of `inputs`.
  void release(Inputs& inputs) noexcept {
    if (inputs.keys.empty()) return;
    queue_->release(inputs);
    inputs.keys.clear();
  }

  /// Takes out a call that no worker has, and leaves its caller parked.
  void withdraw(CallRequest& call) noexcept;
  /// The same, but it resumes the caller with `error`.
  void fail(CallRequest& call, const Error& error) noexcept;
  /// Fails the calls that have waited since `time`.
  void shed_calls(TimePoint time) noexcept;
  /// See `Queue::evict`. With no time it takes the retries too. Returns how many items left.
  std::size_t evict(Worker& carrier, std::optional<TimePoint> time) noexcept;
  /// Fails every waiting injector and call.
  void close() noexcept;

 private:
  [[nodiscard]] std::size_t used() const noexcept {
    return counts().size - queue_->passed_over() + retries_.items();
  }
  [[nodiscard]] const StageRequest& first_injector() const noexcept { return injectors_.front(); }
  [[nodiscard]] bool has_bytes_for(std::optional<std::size_t> weight) const noexcept {
    return !weight || bytes() == 0 || *weight <= max_bytes_ - std::min(max_bytes_, bytes());
  }
  [[nodiscard]] bool fits(std::optional<std::size_t> weight) const noexcept {
    return room() > 0 && has_bytes_for(weight);
  }
  std::optional<TimePoint> stamp() noexcept;
  CallRequest& oldest_call() noexcept { return static_cast<CallRequest&>(calls_.front()); }

  Lock& lock_;
  Queue* queue_;
  std::unique_ptr<Queue> keyed_;
  std::size_t capacity_;
  const std::size_t max_bytes_;
  std::size_t begun_bytes_ = 0;
  const bool sheds_;
  const StageCore* overflow_source_ = nullptr;
  std::size_t overflow_left_ = 0;

  // Made ahead of time, so that waiting, refusing and shedding allocate nothing.
  const std::string waits_for_room_;
  const Error closed_error_;
  Error overloaded_error_;

  mutable WaitList<StageRequest> injectors_{lock_, waits_for_room_};
  /// The calls that are queued or passed over, oldest first.
  List<Waiter> calls_;
  Retries retries_;

  std::uint64_t accepted_ = 0;
  std::uint64_t dropped_ = 0;
  /// It is 0 until the stage runs, since the clock here might not be the one that it will run on.
  std::size_t stride_ = 0;
  std::uint64_t next_stamp_ = 0;
  bool arrival_ = false;
};

/// Whether a worker is better spent on a later call. `service` is how long the handler usually
/// takes, or zero while that is not known.
bool is_late(const CallRequest& call, Duration service) noexcept;

/// Stops counting a request as something that a worker waits for.
inline void end_dependence(StageRequest& request) noexcept {
  Dependence& dependence = request;
  if (dependence.linked()) dependence.unlink();
}

}  // namespace leat::detail
