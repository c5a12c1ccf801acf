#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include <leat/runtime/detail/on_exit.hpp>
#include <leat/stages/detail/owned_key.hpp>
#include <leat/stages/detail/queue.hpp>

namespace leat::detail {

template <class Key>
concept Hashable = requires(const Key& key) { std::hash<Key>()(key); };

/// A list of entries for each key. One worker at a time holds a key, and the keys that are free
/// take turns. A key is forgotten as soon as it has no entries.
template <class In, class KeyOf>
class KeyedQueue final : public Queue {
  using Key = OwnedKey<std::invoke_result_t<KeyOf&, const In&>>;
  static_assert(Hashable<Key> || std::totally_ordered<Key>,
                "key_by needs a key that std::hash takes, or one that has operator<");

 public:
  explicit KeyedQueue(KeyOf key_of) : key_of_(std::move(key_of)) {
    if (keeps_spares) spares_.reserve(most_spares);
  }
  ~KeyedQueue() override {
    while (!arrivals_.empty()) delete &static_cast<Item&>(arrivals_.pop_front());
  }

  std::optional<TimePoint> oldest() noexcept override {
    return arrivals_.empty() ? std::nullopt : arrivals_.front().stamp;
  }

  CallRequest* first_call() noexcept override {
    if (ready_keys_.empty() || ready_keys_.front().entries.front().position != called)
      return nullptr;
    return &first_call_of(ready_keys_.front());
  }

  void pass_over_first_call() noexcept override {
    KeyState& key = ready_keys_.pop_front();
    late_keys_.push_back(key);
    set_passed_over(first_call_of(key), true);
  }

  void push(void* item, std::optional<TimePoint> stamp,
            std::optional<std::size_t> weight) override {
    KeyState& key = state_of(item);
    const auto recount = changing(key);
    Item& entry = *new Item(*static_cast<In*>(item), stamp);
    arrivals_.push_back(entry);
    entry.weight = weight;
    link(key, entry, injected);
  }

  void push(CallRequest& call) override {
    KeyState& key = state_of(call.item);
    const auto recount = changing(key);
    link(key, call, called);
  }

  void withdraw(CallRequest& call) noexcept override {
    if (call.state() == CallRequest::State::passed_over) recall(state_of(call));
    const auto recount = changing(state_of(call));
    unlink(call);
  }

  void take(Inputs& inputs, Portion& portion) override {
    if (ready_keys_.empty() && !late_keys_.empty()) recall(late_keys_.back());
    const std::size_t most = portion.items;
    ItemBuffer<In>& taken = inputs.items<In>();
    taken.reserve(std::min(most, counts().ready));
    while (taken.size() < most && !ready_keys_.empty()) {
      KeyState& key = ready_keys_.front();
      if (!portion.fits(weight_at(key.entries.front()))) return;
      const auto recount = changing(key);
      inputs.keys.push_back(&key);
      key.held = true;
      take_entry(key.entries.front(), inputs);
      while (taken.size() < most && key.size > 0) {
        if (!portion.fits(weight_at(key.entries.front()))) return;
        take_entry(key.entries.front(), inputs);
      }
    }
  }

  Next next(const Inputs& held) noexcept override {
    KeyState& key =
        ready_keys_.empty() ? *static_cast<KeyState*>(held.keys.front()) : ready_keys_.front();
    if (key.size == 0) return {};
    QueueEntry& entry = key.entries.front();
    if (entry.position == injected) return {.is_plain = !static_cast<Item&>(entry).stamp};
    return {.is_plain = !first_call_of(key).since, .call = &first_call_of(key)};
  }

  void release(Inputs& inputs) noexcept override {
    for (void* held : inputs.keys) {
      auto& key = *static_cast<KeyState*>(held);
      const auto recount = changing(key);
      key.held = false;
    }
  }

  void evict(Inputs& inputs, std::optional<TimePoint> time) noexcept override {
    std::size_t count = 0;
    for (const Arrival& arrival : arrivals_) {
      if (time && arrival.stamp > time) break;
      ++count;
    }
    for (count = inputs.items<In>().try_reserve(count); count > 0; --count) {
      Item& entry = static_cast<Item&>(arrivals_.front());
      const auto recount = changing(state_of(entry));
      try {
        inputs.items<In>().push(std::move(entry.item));
      } catch (...) {
        // The caller sees that fewer items came out than left the queue.
      }
      destroy(entry);
    }
  }

 private:
  /// What an entry's `position` says here.
  enum Kind { injected, called };

  /// Lists the injected items of all keys together, so that the oldest is found at once.
  struct Arrival : ListNode {
    std::optional<TimePoint> stamp;
  };

  struct Item final : QueueEntry, Arrival, Pooled {
    Item(In& given, std::optional<TimePoint> time) : Arrival{{}, time}, item(std::move(given)) {}
    In item;
    std::optional<std::size_t> weight;
  };

  /// While it has entries and is not held it is in `ready_keys_`, or in `late_keys_` if the first
  /// is a call that has been passed over.
  struct KeyState : ListNode {
    List<QueueEntry> entries;
    std::size_t size = 0;
    const Key* key = nullptr;
    bool held = false;
  };

  using Keys =
      std::conditional_t<Hashable<Key>, std::unordered_map<Key, KeyState>, std::map<Key, KeyState>>;

  // With many keys nearly every item adds one to the map, so the map's nodes are used again. A
  // spare node keeps its last key, so that is done only for keys whose lifetime nobody can observe.
  static constexpr bool keeps_spares = std::is_scalar_v<Key> || std::is_same_v<Key, std::string>;
  static constexpr std::size_t most_spares = 256;

  static bool is_ready(const KeyState& key) noexcept { return !key.held && key.size > 0; }

  static Counts counts_of(const KeyState& key) noexcept {
    return {key.size, key.held ? 0 : key.size, is_ready(key) ? 1U : 0U};
  }

  /// Takes a key out of the counts, and puts it back once it has changed, even if that throws.
  auto changing(KeyState& key) noexcept {
    remove_counts(counts_of(key));
    return OnExit([this, &key] { refile(key); });
  }

  [[gnu::always_inline]] void refile(KeyState& key) noexcept {
    add_counts(counts_of(key));
    if (is_ready(key) && !key.linked()) {
      ready_keys_.push_back(key);
    } else if (!is_ready(key) && key.linked()) {
      key.unlink();
    }
    if (!key.held && key.size == 0) forget(key);
  }

  [[gnu::noinline]] void forget(KeyState& key) noexcept {
    auto node = keys_.extract(*key.key);
    if (spares_.size() < spares_.capacity()) spares_.push_back(std::move(node));
  }

  void recall(KeyState& late) noexcept {
    late.unlink();
    ready_keys_.push_back(late);
    set_passed_over(first_call_of(late), false);
  }

  static CallRequest& first_call_of(KeyState& key) noexcept {
    return static_cast<CallRequest&>(key.entries.front());
  }

  static KeyState& state_of(QueueEntry& entry) noexcept {
    return *static_cast<KeyState*>(entry.key);
  }

  KeyState& state_of(const void* item) {
    Key key(std::invoke(key_of_, *static_cast<const In*>(item)));
    if constexpr (std::is_floating_point_v<Key>) {
      // Its entries could never be found again.
      if (key != key) fail(Errc::misuse, "key_by gave NaN, which is equal to no key");
    }
    auto found = keys_.find(key);
    if (found == keys_.end()) found = insert(std::move(key));
    found->second.key = &found->first;
    return found->second;
  }

  typename Keys::iterator insert(Key&& key) {
    if constexpr (keeps_spares) {
      if (!spares_.empty()) {
        auto node = std::move(spares_.back());
        spares_.pop_back();
        node.key() = std::move(key);
        return keys_.insert(std::move(node)).position;
      }
    }
    return keys_.try_emplace(std::move(key)).first;
  }

  static std::size_t weight_at(QueueEntry& entry) noexcept {
    return (entry.position == called ? static_cast<CallRequest&>(entry).weight
                                     : static_cast<Item&>(entry).weight)
        .value_or(0);
  }

  void link(KeyState& key, QueueEntry& entry, Kind kind) noexcept {
    entry.position = kind;
    entry.key = &key;
    key.entries.push_back(entry);
    ++key.size;
    add_bytes(weight_at(entry));
  }

  void unlink(QueueEntry& entry) noexcept {
    entry.unlink();
    --state_of(entry).size;
    remove_bytes(weight_at(entry));
  }

  void destroy(Item& entry) noexcept {
    unlink(entry);
    static_cast<Arrival&>(entry).unlink();
    delete &entry;
  }

  void take_entry(QueueEntry& entry, Inputs& inputs) {
    if (entry.position == called) {
      inputs.add<In>(static_cast<CallRequest&>(entry));
      return unlink(entry);
    }
    Item& taken = static_cast<Item&>(entry);
    if (taken.stamp) inputs.add_stamp(*taken.stamp);
    if (taken.weight) inputs.make_room_for_weights(inputs.items<In>().room());
    inputs.items<In>().push(std::move(taken.item));
    if (taken.weight) inputs.add_weights({&*taken.weight, 1});
    destroy(taken);
  }

  KeyOf key_of_;
  Keys keys_;
  std::vector<typename Keys::node_type> spares_;
  List<KeyState> ready_keys_;
  List<KeyState> late_keys_;
  List<Arrival> arrivals_;
};

}  // namespace leat::detail
