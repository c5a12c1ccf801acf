#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/ring.hpp>
#include <leat/stages/detail/load.hpp>

namespace leat::detail {

/// Items, first in, first out. Plain ones lie side by side, with nothing else between them, so that
/// they can be moved in bulk. Calls and time stamps are kept apart, and refer to them by position.
template <class In>
class Line {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return items_.size() + call_count_; }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  /// How many items its storage holds.
  [[nodiscard]] std::size_t room() const noexcept { return items_.room(); }
  /// How many plain items have ever entered.
  [[nodiscard]] std::uint64_t pushed() const noexcept { return popped_ + items_.size(); }

  /// How many items at the front are neither calls nor stamped.
  [[nodiscard]] std::size_t plain_run() noexcept {
    const std::size_t run = before_next_call();
    return stamps_.empty() ? run : std::min<std::size_t>(run, stamps_.front().position - popped_);
  }

  /// The earliest stamp of an item that is not a call.
  [[nodiscard]] std::optional<TimePoint> oldest() noexcept {
    return stamps_.empty() ? std::nullopt : std::optional(stamps_.front().time);
  }

  void push(In& item) { items_.push(std::move(item)); }

  void push(In& item, std::optional<TimePoint> stamp) {
    if (stamp) stamps_.make_room();
    push(item);
    if (stamp) stamps_.push(Stamp{pushed() - 1, *stamp});
  }

  /// Moves the first `count` items of `tray` in.
  void push(Tray<In>& tray, std::size_t count) {
    if constexpr (std::is_trivially_copyable_v<In>) {
      items_.append(tray.items().first(count));
      tray.pop(count);
    } else {
      for (; count > 0; --count, tray.pop()) push(tray.front());
    }
  }

  void push(CallRequest& call) noexcept {
    call.position = pushed();
    calls_.push_back(call);
    ++call_count_;
  }

  void withdraw(CallRequest& call) noexcept {
    static_cast<PlaceInLine&>(call).unlink();
    --call_count_;
  }

  /// Adds items to `load` until it holds `most`, or the line is empty. It must have room.
  void take(LoadOf<In>& load, std::size_t most) {
    while (load.items.size() < most && !empty()) {
      const std::size_t run = before_next_call();
      if (run == 0) {
        take_call(load);
      } else {
        take_items(load, std::min(run, most - load.items.size()));
      }
    }
  }

  /// Moves the first item out. It must be part of the plain run.
  void take_plain(Tray<In>& tray) {
    tray.push(std::move(items_.front()));
    items_.pop();
    ++popped_;
  }

  /// Moves out the items, but not the calls, that were stamped up to `time`; with none, all items.
  /// It stops when `load` is full. An item whose move throws is destroyed, since it cannot stay.
  void evict(LoadOf<In>& load, std::optional<TimePoint> time) {
    std::size_t count = time ? 0 : items_.size();
    while (time && count < stamps_.size() && stamps_[count].time <= *time) ++count;
    const std::uint64_t end = popped_ + std::min(count, load.items.spare());
    while (!stamps_.empty() && stamps_.front().position < end) stamps_.pop();
    while (popped_ < end) {
      try {
        move_items(load, end);
      } catch (...) {
        items_.pop();
        ++popped_;
      }
    }
  }

 private:
  struct Stamp {
    std::uint64_t position;
    TimePoint time;
  };

  [[nodiscard]] std::size_t before_next_call() noexcept {
    if (calls_.empty()) return items_.size();
    // Items that were evicted may have been behind the call.
    return std::max(calls_.front().position, popped_) - popped_;
  }

  void take_call(LoadOf<In>& load) {
    auto& call = static_cast<CallRequest&>(calls_.front());
    if (call.since) load.stamps.push_back(*call.since);
    // Made room for first, so that the call is in the load if and only if its item is.
    if (load.calls.size() == load.calls.capacity()) load.calls.reserve(2 * load.calls.size() + 1);
    load.items.push(std::move(*static_cast<In*>(call.item)));
    load.calls.push_back({load.items.size() - 1, &call});
    withdraw(call);
  }

  void take_items(LoadOf<In>& load, std::size_t count) {
    const std::uint64_t end = popped_ + count;
    for (; !stamps_.empty() && stamps_.front().position < end; stamps_.pop()) {
      load.stamps.push_back(stamps_.front().time);
    }
    move_items(load, end);
  }

  void move_items(LoadOf<In>& load, std::uint64_t end) {
    while (popped_ < end) {
      if constexpr (std::is_trivially_copyable_v<In>) {
        const std::span<In> run = items_.front_run(end - popped_);
        load.items.append(run);
        items_.pop(run.size());
        popped_ += run.size();
      } else {
        take_plain(load.items);
      }
    }
  }

  Ring<In> items_;
  std::uint64_t popped_ = 0;
  Ring<Stamp> stamps_;
  List<PlaceInLine> calls_;
  std::size_t call_count_ = 0;
};

}  // namespace leat::detail
