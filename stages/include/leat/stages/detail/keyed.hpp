#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <utility>

#include <leat/stages/detail/backlog.hpp>

namespace leat::detail {

template <class Key>
concept Hashable = requires(const Key& key) { std::hash<Key>()(key); };

/// A key outlives the item that it came from, so a view is kept as a string.
template <class Given>
using OwnedKey = std::conditional_t<std::is_same_v<Given, std::string_view> ||
                                        std::is_same_v<Given, const char*>,
                                    std::string, Given>;

/// A line for each key. One load at a time holds a key, and the keys that are free take turns.
/// A key is forgotten as soon as it has no items.
template <class In, class KeyOf>
class Keyed final : public Backlog {
  using Key = OwnedKey<std::decay_t<std::invoke_result_t<KeyOf&, const In&>>>;
  static_assert(Hashable<Key> || std::totally_ordered<Key>,
                "key_by needs a key that std::hash takes, or one that has operator<");

 public:
  explicit Keyed(KeyOf key_of) : key_of_(std::move(key_of)) {}

  Counts counts() noexcept override { return {size_, ready_, ready_lane_count_, 0, pushed_}; }

  std::optional<TimePoint> oldest() noexcept override {
    std::optional<TimePoint> oldest;
    for (auto& [key, lane] : lanes_) {
      const std::optional<TimePoint> time = lane.line.oldest();
      if (time && (!oldest || *time < *oldest)) oldest = time;
    }
    return oldest;
  }

  void push(void* item, std::optional<TimePoint> stamp) override {
    const Change change(*this, lane_of(item));
    change.lane.line.push(*static_cast<In*>(item), stamp);
    ++pushed_;
  }

  void push(CallRequest& call) override {
    const Change change(*this, lane_of(call.item));
    change.lane.line.push(call);
    call.lane = &change.lane;
  }

  void withdraw(CallRequest& call) noexcept override {
    const Change change(*this, *static_cast<Lane*>(call.lane));
    change.lane.line.withdraw(call);
  }

  void take(Load& erased, std::size_t most) override {
    auto& load = static_cast<LoadOf<In>&>(erased);
    load.items.reserve(std::min(most, ready_));
    while (load.items.size() < most && !ready_lanes_.empty()) {
      const Change change(*this, ready_lanes_.front());
      load.lanes.push_back(&change.lane);
      change.lane.held = true;
      change.lane.line.take(load, most);
    }
  }

  void release(Load& load) noexcept override {
    for (void* lane : load.lanes) {
      const Change change(*this, *static_cast<Lane*>(lane));
      change.lane.held = false;
    }
  }

  void evict(Load& erased, std::optional<TimePoint> time) override {
    auto& load = static_cast<LoadOf<In>&>(erased);
    load.items.try_reserve(size_);
    for (auto entry = lanes_.begin(); entry != lanes_.end();) {
      const Change change(*this, entry++->second);
      change.lane.line.evict(load, time);
    }
  }

 private:
  /// It is in `ready_lanes_` while it has items and is not held.
  struct Lane : ListNode {
    Line<In> line;
    const Key* key = nullptr;
    bool held = false;
  };

  /// Keeps the counts and lists right across a change to one lane, even one that throws.
  struct Change {
    Change(Keyed& keyed, Lane& changed) noexcept : owner(keyed), lane(changed) {
      owner.size_ -= lane.line.size();
      if (!lane.held) owner.ready_ -= lane.line.size();
    }
    Change(const Change&) = delete;
    Change& operator=(const Change&) = delete;

    ~Change() {
      owner.size_ += lane.line.size();
      if (!lane.held) owner.ready_ += lane.line.size();
      owner.refile(lane);
    }

    Keyed& owner;
    Lane& lane;
  };

  Lane& lane_of(const void* item) {
    auto& [key, lane] =
        *lanes_.try_emplace(Key(std::invoke(key_of_, *static_cast<const In*>(item)))).first;
    lane.key = &key;
    return lane;
  }

  void refile(Lane& lane) noexcept {
    const bool ready = !lane.held && !lane.line.empty();
    if (ready && !lane.linked()) {
      ready_lanes_.push_back(lane);
      ++ready_lane_count_;
    } else if (!ready && lane.linked()) {
      lane.unlink();
      --ready_lane_count_;
    }
    if (!lane.held && lane.line.empty()) lanes_.erase(lanes_.find(*lane.key));
  }

  KeyOf key_of_;
  std::conditional_t<Hashable<Key>, std::unordered_map<Key, Lane>, std::map<Key, Lane>> lanes_;
  List<Lane> ready_lanes_;
  std::size_t ready_lane_count_ = 0;
  std::size_t size_ = 0;
  std::size_t ready_ = 0;
  std::uint64_t pushed_ = 0;
};

}  // namespace leat::detail
