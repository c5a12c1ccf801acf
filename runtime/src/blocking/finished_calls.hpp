#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <span>
#include <utility>

#include <leat/runtime/detail/compiler.hpp>
#include <leat/runtime/detail/lock.hpp>
#include <leat/runtime/detail/thread_work.hpp>

#include "sync/spin.hpp"

namespace leat::detail {

/// The calls that the pool has finished for one loop, which go back to it as one job.
///
/// Each call was last written by another core. Linked in the loop's inbox, they could only be
/// fetched from there one after another, but from an array they are fetched all at once.
class FinishedCalls final : public Job {
 public:
  /// `lock` is the pool's, which a thread takes anyway when it finishes a call.
  explicit FinishedCalls(Lock& lock) noexcept : lock_(lock) {}

  /// Needs the lock. Gives the job to post to the loop, or null if one is on its way already.
  [[nodiscard]] Job* add(ThreadWork& work) noexcept {
    if (count_ == calls_.size()) return &work;
    calls_[count_++] = &work;
    return count_ == 1 ? this : nullptr;
  }

 private:
  using Calls = std::array<Job*, 64>;
  static constexpr std::size_t least_burst = 4;

  void run() noexcept override {
    // While calls come back in bursts, a loop with nothing else to do lets the burst grow. Its
    // tasks would otherwise contend for the lock with the thread that is working through the rest.
    if (in_bursts_ && this_thread.ready.empty()) spin_for(std::chrono::nanoseconds(1500));
    Calls room;
    const std::span<Job*> calls = take_into(room);
    in_bursts_ = calls.size() >= least_burst;
    for (const Job* call : calls) prefetch_for_writing(call);
    for (Job* call : calls) call->run();
  }

  std::span<Job*> take_into(Calls& room) noexcept {
    const Guard guard(lock_);
    std::copy_n(calls_.begin(), count_, room.begin());
    return {room.data(), std::exchange(count_, 0)};
  }

  Lock& lock_;
  std::size_t count_ = 0;
  Calls calls_{};
  /// Only the loop uses this.
  bool in_bursts_ = false;
};

}  // namespace leat::detail
