#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/detail/ring.hpp>
#include <leat/stages/detail/queue.hpp>
#include <leat/stages/detail/queued_weights.hpp>
#include <leat/stages/detail/weight.hpp>

namespace leat::detail {

/// Items, first in, first out. Injected ones lie side by side, so that they can be moved in bulk.
/// Calls and time stamps are kept apart, and refer to the items by position.
template <class In>
class FifoQueue final : public Queue {
 public:
  std::optional<TimePoint> oldest() noexcept override {
    return stamps_.empty() ? std::nullopt : std::optional(stamps_.front().time);
  }

  CallRequest* first_call() noexcept override {
    if (calls_.empty() || before_first_call() > 0) return nullptr;
    return &static_cast<CallRequest&>(calls_.front());
  }

  void pass_over_first_call() noexcept override {
    auto& call = static_cast<CallRequest&>(calls_.pop_front());
    late_calls_.push_back(call);
    set_passed_over(call, true);
    remove_bytes(call.weight.value_or(0));
  }

  void expect_other_weights() noexcept override { weights_.keep_always(); }

  void push(void* item, std::optional<TimePoint> stamp,
            std::optional<std::size_t> weight) override {
    if (stamp) stamps_.make_room();
    In& given = *static_cast<In*>(item);
    const bool keeps_weight = weight && !weights_.are_shown();
    if (keeps_weight) weights_.make_room();
    // Not `weight`: the item may have changed while its injector waited.
    if (weight && !keeps_weight) weight = weight_of(given);
    push_plain(given);
    if (keeps_weight) weights_.push_into_room(*weight);
    add_bytes(weight.value_or(0));
    if (stamp) stamps_.push_into_room(Stamp{pushed() - 1, *stamp});
  }

  void push(CallRequest& call) noexcept override {
    call.position = pushed();
    calls_.push_back(call);
    add_items(1);
    add_bytes(call.weight.value_or(0));
  }

  void withdraw(CallRequest& call) noexcept override {
    static_cast<QueueEntry&>(call).unlink();
    remove_items(1);
    if (call.state() == CallRequest::State::passed_over) return set_passed_over(call, false);
    remove_bytes(call.weight.value_or(0));
  }

  void take(Inputs& inputs, Portion& portion) override {
    ItemBuffer<In>& taken = inputs.items<In>();
    if (passed_over() == counts().size && passed_over() > 0) {
      auto& newest = static_cast<CallRequest&>(late_calls_.back());
      withdraw(newest);
      push(newest);
    }
    const std::size_t most = std::min(portion.items, counts().size - passed_over());
    taken.reserve(most);
    while (taken.size() < most) {
      if (CallRequest* call = first_call()) {
        if (!portion.fits(call->weight.value_or(0))) return;
        inputs.add<In>(*call);
        withdraw(*call);
        continue;
      }
      const std::uint64_t end = popped_ + std::min(before_first_call(), most - taken.size());
      if (!weights_.exist()) {
        take_up_to(end, inputs);
      } else if (!take_weighed(inputs, portion, end)) {
        return;
      }
    }
    items_.rewind();
    weights_.rewind();
  }

  Next next(const Inputs& /*held*/) noexcept override {
    CallRequest* const call = first_call();
    return {call != nullptr ? !call->since : first_is_plain(), call};
  }

  void evict(Inputs& inputs, std::optional<TimePoint> time) noexcept override {
    std::size_t count = time ? 0 : items_.size();
    while (time && count < stamps_.size() && stamps_[count].time <= *time) ++count;
    const std::uint64_t end = popped_ + inputs.items<In>().try_reserve(count);
    while (!stamps_.empty() && stamps_.front().position < end) stamps_.pop();
    if (weights_.exist()) {
      for (std::size_t index = 0; index < end - popped_; ++index) pop_weight(items_[index]);
    }
    while (popped_ < end) {
      try {
        move_up_to(end, inputs.items<In>());
      } catch (...) {
        pop();
      }
    }
  }

  // For the fast path, which deals only in items that are neither calls nor stamped.

  void push_plain(In& item) {
    items_.push(std::move(item));
    add_items(1);
  }

  /// Only in a stage that weighs by `weight_of`, which gives `weight`.
  [[gnu::always_inline]] void push_weighed(In& item, std::size_t weight) {
    if constexpr (!shows_its_weight<In>) weights_.make_room();
    push_plain(item);
    if constexpr (!shows_its_weight<In>) weights_.push_into_room(weight);
    add_bytes(weight);
  }

  /// Copies the first `count` of `items` in, and takes them off.
  void push_plain(ItemBuffer<In>& items, std::size_t count)
    requires std::is_trivially_copyable_v<In>
  {
    items_.append(items.items().first(count));
    items.pop(count);
    add_items(count);
  }

  [[nodiscard]] bool first_is_plain() noexcept {
    return before_first_call() > 0 && (stamps_.empty() || stamps_.front().position > popped_);
  }

  void take_plain(ItemBuffer<In>& taken) {
    taken.push(std::move(items_.front()));
    pop();
  }

  /// For each item that leaves, in their order, in a stage that weighs them.
  std::size_t pop_weight(const In& item) noexcept {
    const std::size_t weight = weights_.pop(item);
    remove_bytes(weight);
    return weight;
  }

 private:
  struct Stamp {
    std::uint64_t position;
    TimePoint time;
  };

  [[nodiscard]] std::uint64_t pushed() const noexcept { return popped_ + items_.size(); }

  [[nodiscard]] std::size_t before_first_call() noexcept {
    if (calls_.empty()) return items_.size();
    // Items that were evicted may have been behind the call.
    return std::max(calls_.front().position, popped_) - popped_;
  }

  void pop() noexcept {
    items_.pop();
    ++popped_;
    remove_items(1);
  }

  /// False if the portion was full before `end`.
  bool take_weighed(Inputs& inputs, Portion& portion, std::uint64_t end) {
    inputs.make_room_for_weights(inputs.items<In>().room());
    const std::uint64_t first = popped_;
    std::size_t count = portion.limits_bytes() ? 0 : end - first;
    while (count < end - first && portion.fits(weights_.of(items_[count], count))) ++count;
    const OnExit even_if_a_move_throws([&] { take_weights(popped_ - first, inputs); });
    take_up_to(first + count, inputs);
    return popped_ == end;
  }

  /// For the `count` items that `inputs` got last.
  void take_weights(std::size_t count, Inputs& inputs) noexcept {
    if (count == 0) return;
    const auto known_sum = counts().size == 0 ? std::optional(bytes()) : std::nullopt;
    remove_bytes(weights_.move_to(inputs, count, known_sum));
  }

  void take_up_to(std::uint64_t end, Inputs& inputs) {
    for (; !stamps_.empty() && stamps_.front().position < end; stamps_.pop()) {
      inputs.add_stamp(stamps_.front().time);
    }
    move_up_to(end, inputs.items<In>());
  }

  /// A worker that takes all there is can have the block that it lies in, unless that is large:
  /// each worker could end up with one.
  [[nodiscard]] bool may_give_block_for(std::size_t count) const noexcept {
    constexpr std::size_t fewest_items = 8;
    constexpr std::size_t most_bytes = std::size_t{32} << 10;
    return count >= fewest_items && count == counts().size && items_.starts_its_block() &&
           items_.room() * sizeof(In) <= most_bytes;
  }

  void move_up_to(std::uint64_t end, ItemBuffer<In>& taken) {
    while (popped_ < end) {
      if constexpr (!Ring<In>::boxed) {
        const std::span<In> run = items_.front_run(end - popped_);
        if (taken.empty() && may_give_block_for(run.size())) {
          taken.take_over(items_);
        } else {
          taken.take_over(run);
          items_.account_for(0, run.size());
        }
        popped_ += run.size();
        remove_items(run.size());
      } else {
        take_plain(taken);
      }
    }
  }

  Ring<In> items_;
  std::uint64_t popped_ = 0;
  Ring<Stamp> stamps_;
  QueuedWeights<In> weights_;
  List<QueueEntry> calls_;
  List<QueueEntry> late_calls_;
};

}  // namespace leat::detail
