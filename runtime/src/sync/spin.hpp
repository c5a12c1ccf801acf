#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace leat::detail {

/// Tells the processor that this is a busy wait.
inline void relax(int times = 1) noexcept {
  for (int time = 0; time < times; ++time) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }
}

/// Lets `time` pass without touching any memory that other threads use.
inline void spin_for(std::chrono::nanoseconds time) noexcept {
  const auto end = std::chrono::steady_clock::now() + time;
  while (std::chrono::steady_clock::now() < end) relax(4);
}

/// Waits for another thread that is at most a few instructions from done, unless it was preempted.
class Backoff {
 public:
  void pause() noexcept {
    ++rounds_;
    if (rounds_ <= spinning_rounds) {
      // Long for a spin lock: the other thread then gets a run of turns while the lock's cache line
      // is still its own, instead of the line crossing over for each item.
      relax(8 << rounds_);
    } else if (rounds_ <= spinning_rounds + yielding_rounds) {
      std::this_thread::yield();
    } else {
      // Yielding does not give way to a thread of lower priority.
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }

 private:
  static constexpr int spinning_rounds = 5;
  static constexpr int yielding_rounds = 50;
  int rounds_ = 0;
};

/// Spins for a moment before a thread sleeps, since waking it costs more than that. After a spin
/// that was in vain it sits out ever more chances, so that a slow trickle of work burns no CPU.
class IdleSpin {
 public:
  /// True if `arrived` came true. `meanwhile` runs about once a microsecond.
  template <class Arrived, class Meanwhile>
  bool wait(Arrived arrived, Meanwhile meanwhile) noexcept {
    if (sit_out_ > 0) {
      --sit_out_;
      return false;
    }
    const auto end = std::chrono::steady_clock::now() + longest_spin;
    do {
      for (int look = 0; look < looks_in_a_round; ++look) {
        if (arrived()) {
          penalty_ /= 2;
          return true;
        }
        relax(4);
      }
      meanwhile();
      // The thread that is waited for may need this very core.
      std::this_thread::yield();
    } while (std::chrono::steady_clock::now() < end);
    sit_out_ = penalty_;
    penalty_ = std::min(2 * penalty_ + 1, greatest_penalty);
    return false;
  }

 private:
  static constexpr std::chrono::microseconds longest_spin{50};
  static constexpr int looks_in_a_round = 16;
  static constexpr int greatest_penalty = 255;
  int sit_out_ = 0;
  int penalty_ = 0;
};

}  // namespace leat::detail
