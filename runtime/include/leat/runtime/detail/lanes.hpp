#pragma once

// Lets a queue's senders and receivers work on different cores without sharing a cache line for
// each item. The senders are lent a run of the ring's free cells, and the receivers a run of its
// items, each under a lock of their own. Whoever finds its run used up takes the queue's lock and
// recalls both, which makes the ring whole and the queue's own logic exact, and then lends anew.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/compiler.hpp>
#include <leat/runtime/detail/ring.hpp>
#include <leat/runtime/detail/slot.hpp>
#include <leat/runtime/detail/spin_lock.hpp>

namespace leat::detail {

/// Pauses for a moment, unless this thread has something else to do. A side that has caught up with
/// the other would otherwise recall the lanes for every few items, and each recall stops both.
void let_next_run_grow(Duration pause = std::chrono::microseconds(2)) noexcept;

template <class T>
class Lanes {
 public:
  Lanes() = default;
  Lanes(const Lanes&) = delete;
  Lanes& operator=(const Lanes&) = delete;
  ~Lanes() { delete both(); }

  /// False if the senders' run is used up.
  bool put(T& item, bool may_wait) {
    return use(&Both::in, may_wait, [&](std::span<T> left) {
      // The receivers' core read these cells last, and each lock waits for the store before it.
      if (left.size() > cells_ahead) prefetch_for_writing(left.data() + cells_ahead);
      std::construct_at(left.data(), std::move(item));
    });
  }

  /// False if the receivers' run is used up.
  bool take(ReturnSlot<T>& item, bool may_wait) {
    return use(&Both::out, may_wait, [&](std::span<T> left) {
      item.put(std::move(left.front()));
      std::destroy_at(left.data());
    });
  }

  // The rest need the queue's lock.

  /// Brings `ring` up to date, and shuts both sides out until `lend`.
  void recall(Ring<T>& ring) noexcept {
    Both* const lanes = both();
    if (lanes == nullptr) return;
    lanes->in.lock.lock();
    lanes->out.lock.lock();
    ring.account_for(lanes->in.used, lanes->out.used);
  }

  /// Counts a send between `recall` and `lend`. Most queues never carry enough to earn lanes.
  void open_when_busy(Ring<T>& ring, std::size_t capacity) {
    const std::size_t cells = std::min(capacity, most_bytes / sizeof(T));
    if (Ring<T>::boxed || cells < fewest_cells || ++sends_ != sends_to_earn) return;
    ring.reserve(cells);
    auto* const lanes = new Both;
    lanes->short_run = cells / 4;
    lanes->in.lock.lock();
    lanes->out.lock.lock();
    // Release, for the threads that read this without the queue's lock.
    both_.store(lanes, std::memory_order_release);
  }

  /// Lends up to `free_cells` of `ring` to the senders, and up to `items` to the receivers.
  void lend(Ring<T>& ring, std::size_t free_cells, std::size_t items) noexcept {
    if constexpr (!Ring<T>::boxed) {
      Both* const lanes = both();
      if (lanes == nullptr) return;
      lanes->in.open(ring.free_run(free_cells));
      lanes->out.open(ring.front_run(items));
    }
  }

 private:
  static constexpr std::size_t sends_to_earn = 256;
  static constexpr std::size_t fewest_cells = 16;
  static constexpr std::size_t most_bytes = 65536;
  static constexpr std::size_t cells_ahead = 384 / sizeof(T) + 1;

  // Two cache lines apart, since processors fetch them in pairs.
  struct alignas(128) Lane {
    void open(std::span<T> run) noexcept {
      cells = run;
      used = 0;
      lock.unlock();
    }

    SpinLock lock;
    std::span<T> cells;
    std::size_t used = 0;
  };

  struct Both {
    std::size_t short_run = 0;
    Lane in;
    Lane out;
  };

  // Acquire, to see what `open_when_busy` made.
  [[nodiscard]] Both* both() const noexcept { return both_.load(std::memory_order_acquire); }

  template <class Use>
  bool use(Lane Both::* side, bool may_wait, Use use_first) {
    Both* const lanes = both();
    if (lanes == nullptr) return false;
    Lane& lane = lanes->*side;
    std::size_t run = 0;
    {
      const SpinLock::Held held(lane.lock);
      if (lane.used < lane.cells.size()) [[likely]] {
        use_first(lane.cells.subspan(lane.used));
        ++lane.used;
        return true;
      }
      run = lane.used;
    }
    // A run of one is a request or its reply, which should not be delayed.
    if (may_wait && run > 1 && run <= lanes->short_run) let_next_run_grow();
    return false;
  }

  std::atomic<Both*> both_{nullptr};
  std::size_t sends_ = 0;
};

}  // namespace leat::detail
