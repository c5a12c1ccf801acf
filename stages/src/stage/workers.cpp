#include "stage/workers.hpp"

#include <utility>

namespace leat::detail {

WorkerRecord& Workers::add(std::list<WorkerRecord>& fresh) noexcept {
  WorkerRecord& worker = fresh.front();
  worker.position_ = fresh.begin();
  all_.splice(all_.end(), fresh);
  const auto emptiest = std::ranges::min_element(loops_, {}, &LoopWorkers::size);
  worker.loop_ = static_cast<std::size_t>(emptiest - loops_.begin());
  worker.home_ = &emptiest->home;
  ++emptiest->size;
  ++size_;
  ++counts_[static_cast<std::size_t>(worker.state_)];
  return worker;
}

void Workers::remove(WorkerRecord& worker, std::list<WorkerRecord>& removed) noexcept {
  removed.splice(removed.end(), all_, worker.position_);
}

void Workers::set_state(WorkerRecord& worker, State state) noexcept {
  --counts_[static_cast<std::size_t>(std::exchange(worker.state_, state))];
  ++counts_[static_cast<std::size_t>(state)];
  peak_ = std::max(peak_, active());
  if (state == State::gone) {
    --loops_[worker.loop_].size;
    --size_;
  }
}

void Workers::rest(WorkerRecord& worker) noexcept {
  set_state(worker, State::idle);
  loops_[worker.loop_].idle.park(worker);
}

void Workers::wake_one(Place place, Urgency urgency) noexcept {
  const auto merit = [place](const LoopWorkers& loop) {
    const bool at_place = (&loop.home == this_thread.home) == (place == Place::this_loop);
    return std::pair(at_place && !loop.idle.empty(), loop.idle.size());
  };
  wake(std::ranges::max_element(loops_, {}, merit)->idle.back(), urgency);
}

void Workers::wake(WorkerRecord& worker, Urgency urgency) noexcept {
  set_state(worker, State::coming);
  Fiber& fiber = worker.Waiter::fiber();
  loops_[worker.loop_].idle.remove(worker);
  worker.last_wake_ = urgency;
  detail::wake(lock_, fiber, urgency);
}

void Workers::keep(std::size_t count) noexcept {
  const std::size_t before = std::exchange(retiring_, size_ - std::min(size_, count));
  if (retiring_ <= before) return;
  for (LoopWorkers& loop : loops_) {
    // As many from each loop, since only one that has others to spare lets a worker go.
    const std::size_t woken = std::min(retiring_, loop.idle.size());
    for (std::size_t index = 0; index < woken; ++index) wake(loop.idle.front());
  }
}

bool Workers::take_retirement(const WorkerRecord& worker) noexcept {
  // The loops stay within one worker of each other.
  if (retiring_ == 0 || loops_[worker.loop_].size * loops_.size() < size_) return false;
  --retiring_;
  return true;
}

void Workers::set_suspended(WorkerRecord& worker, bool suspended) noexcept {
  if (std::exchange(worker.suspended_, suspended) == suspended) return;
  suspended ? ++suspended_ : --suspended_;
}

// A factory is no handler, so a worker that is not active holds nothing up.

bool Workers::block(WorkerRecord& worker) noexcept {
  if (worker.state_ != State::active || worker.blocks_++ > 0) return false;
  ++blocked_;
  return true;
}

bool Workers::unblock(WorkerRecord& worker) noexcept {
  if (worker.state_ != State::active || --worker.blocks_ > 0) return false;
  --blocked_;
  return true;
}

}  // namespace leat::detail
