#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <leat/runtime/detail/ring.hpp>
#include <leat/stages/detail/inputs.hpp>
#include <leat/stages/detail/weight.hpp>

namespace leat::detail {

/// The weights of the items in a `FifoQueue`, in the same order. They are kept only if the items do
/// not show them.
template <class In>
class QueuedWeights {
 public:
  /// For weights that will not be those of `weight_of`. Only while the queue is empty.
  void keep_always() noexcept { keeps_always_ = true; }

  [[nodiscard]] bool are_shown() const noexcept { return shows_its_weight<In> && !keeps_always_; }
  /// Whether the queued items have weights. The answer means nothing for an empty queue.
  [[nodiscard]] bool exist() const noexcept { return are_shown() || !kept_.empty(); }

  /// Of `item`, which is number `index` from the front.
  [[nodiscard]] std::size_t of(const In& item, std::size_t index) noexcept {
    return are_shown() ? weight_of(item) : kept_[index];
  }

  /// These two only if they are not shown.
  void make_room() { kept_.make_room(); }
  void push_into_room(std::size_t weight) noexcept { kept_.push_into_room(weight); }

  /// Gives the weight of `first`, which leaves the queue.
  std::size_t pop(const In& first) noexcept {
    if (are_shown()) return weight_of(first);
    const std::size_t weight = kept_.front();
    kept_.pop();
    return weight;
  }

  /// `inputs` has just taken `count` items. Moves their weights there too, and gives the sum.
  /// A `known_sum` spares it weighing the items again.
  std::size_t move_to(Inputs& inputs, std::size_t count,
                      std::optional<std::size_t> known_sum) noexcept {
    if (are_shown()) {
      const std::size_t sum =
          known_sum ? *known_sum : sum_of(inputs.items<In>().items().last(count));
      return inputs.add_weights({&sum, 1});
    }
    std::size_t sum = 0;
    while (count > 0) {
      const std::span<std::size_t> run = kept_.front_run(count);
      sum += inputs.add_weights(run);
      kept_.pop(run.size());
      count -= run.size();
    }
    return sum;
  }

  void rewind() noexcept { kept_.rewind(); }

 private:
  static std::size_t sum_of(std::span<const In> items) noexcept {
    std::size_t sum = 0;
    for (const In& item : items) sum += weight_of(item);
    return sum;
  }

  Ring<std::size_t> kept_;
  bool keeps_always_ = false;
};

}  // namespace leat::detail
