#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <leat/stages/detail/item_buffer.hpp>
#include <leat/stages/detail/request.hpp>

namespace leat::detail {

/// What a worker takes from the queue at once: one item, a batch, or a burst of quick items.
struct Inputs {
  struct Call {
    std::size_t index;
    CallRequest* request;
  };

  template <class In>
  ItemBuffer<In>& items() noexcept {
    return *static_cast<ItemBuffer<In>*>(buffer);
  }

  template <class In>
  void add(CallRequest& call) {
    // Made room for first, so that the call is here if and only if its item is.
    make_room_for(call, items<In>().room());
    items<In>().push(std::move(*static_cast<In*>(call.item)));
    note_call(call, items<In>().size() - 1);
  }

  /// Forgets the last items, which must have left, and whose keys must have been released.
  void clear() noexcept {
    calls.clear();
    stamps.clear();
    weights.clear();
  }

  void add_stamp(TimePoint stamp);
  void make_room_for_weights(std::size_t count);
  /// Adds the weights of some items, for which there must be room, and gives their sum.
  std::size_t add_weights(std::span<const std::size_t> run) noexcept;
  [[nodiscard]] std::size_t bytes() const noexcept;
  /// The calls among the items, from number `index` on.
  [[nodiscard]] std::span<const Call> calls_from(std::size_t index) const noexcept;

  /// The worker's `ItemBuffer<In>`. An item leaves it once the handler is done with that.
  void* buffer = nullptr;
  /// Those that came by `call`, in order.
  std::vector<Call> calls{};
  /// When the ones that have a time stamp entered the queue.
  std::vector<TimePoint> stamps{};
  /// The keys that the worker holds, in a stage that has keys.
  std::vector<void*> keys{};
  /// The weight of each item, in a stage that weighs them. Items that show their weight may have
  /// one entry for several.
  std::vector<std::size_t> weights{};
  /// How many there were when they were taken.
  std::size_t count = 0;

  /// The two halves of `add` that do not depend on the type of the items.
  void make_room_for(const CallRequest& call, std::size_t most_items);
  void note_call(CallRequest& call, std::size_t index) noexcept;
};

}  // namespace leat::detail
