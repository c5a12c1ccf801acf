#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include <leat/stages/detail/backlog.hpp>
#include <leat/stages/detail/owned_key.hpp>

namespace leat::detail {

template <class Key>
concept Hashable = requires(const Key& key) { std::hash<Key>()(key); };

/// A line for each key. One load at a time holds a key, and the keys that are free take turns.
/// A key is forgotten as soon as it has no items.
template <class In, class KeyOf>
class Keyed final : public Backlog {
  using Key = OwnedKey<std::invoke_result_t<KeyOf&, const In&>>;
  static_assert(Hashable<Key> || std::totally_ordered<Key>,
                "key_by needs a key that std::hash takes, or one that has operator<");

 public:
  explicit Keyed(KeyOf key_of) : key_of_(std::move(key_of)) {
    if (reuses_lanes) spare_lanes_.reserve(most_spare_lanes);
  }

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

  using Lanes =
      std::conditional_t<Hashable<Key>, std::unordered_map<Key, Lane>, std::map<Key, Lane>>;

  // With many keys nearly every item opens a lane, which takes two allocations. A spare lane keeps
  // its last key, so only keys whose lifetime nobody can observe have spares.
  static constexpr bool reuses_lanes = std::is_scalar_v<Key> || std::is_same_v<Key, std::string>;
  static constexpr std::size_t most_spare_lanes = 256;
  static constexpr std::size_t most_room_to_keep = 16;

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
    Key key(std::invoke(key_of_, *static_cast<const In*>(item)));
    if constexpr (std::is_floating_point_v<Key>) {
      // Its lane could never be found again.
      if (key != key) fail(Errc::misuse, "key_by gave NaN, which is equal to no key");
    }
    auto entry = lanes_.find(key);
    if (entry == lanes_.end()) {
      entry = open(std::move(key));
      entry->second.key = &entry->first;
    }
    return entry->second;
  }

  typename Lanes::iterator open(Key&& key) {
    if constexpr (reuses_lanes) {
      if (!spare_lanes_.empty()) {
        auto node = std::move(spare_lanes_.back());
        spare_lanes_.pop_back();
        node.key() = std::move(key);
        return lanes_.insert(std::move(node)).position;
      }
    }
    return lanes_.try_emplace(std::move(key)).first;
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
    if (!lane.held && lane.line.empty()) close(lane);
  }

  void close(Lane& lane) noexcept {
    auto node = lanes_.extract(*lane.key);
    if (spare_lanes_.size() < spare_lanes_.capacity() && lane.line.room() <= most_room_to_keep) {
      spare_lanes_.push_back(std::move(node));
    }
  }

  KeyOf key_of_;
  Lanes lanes_;
  std::vector<typename Lanes::node_type> spare_lanes_;
  List<Lane> ready_lanes_;
  std::size_t ready_lane_count_ = 0;
  std::size_t size_ = 0;
  std::size_t ready_ = 0;
  std::uint64_t pushed_ = 0;
};

}  // namespace leat::detail
