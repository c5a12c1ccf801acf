#include "deadlock_detector.hpp"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/detail/group.hpp>
#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/task_local.hpp>

#include "error.hpp"

namespace leat::detail::postgres {
namespace {

/// The transactions whose bodies have led to the running task, of any pool. Not all of them need
/// wait for it, since a task that is spawned into an outer scope inherits this too.
constinit const TaskLocal<DeadlockDetector::Holders> inherited_holders;

template <class Predicate>
DeadlockDetector::Holders inherited_holders_if(Predicate is_wanted) {
  DeadlockDetector::Holders found;
  if (const DeadlockDetector::Holders* const inherited = inherited_holders.get()) {
    std::ranges::copy_if(*inherited, std::back_inserter(found),
                         [&](const auto& holder) { return is_wanted(*holder); });
  }
  return found;
}

}  // namespace

Task<> DeadlockDetector::Holder::run(Task<> body) {
  // Those that have ended are left out, or a body that spawns its successor would pile them up.
  Holders holders = inherited_holders_if([](const Holder& each) { return each.is_running(); });
  holders.push_back(shared_from_this());
  fiber_ = &this_fiber();
  const OnExit ended([this] { fiber_ = nullptr; });
  co_await inherited_holders.with(std::move(holders), [&] { return std::move(body); });
}

bool DeadlockDetector::Holder::waits_for_this_task() const noexcept {
  const Fiber* const body = fiber_;
  const Fiber* fiber = &this_fiber();
  while (fiber != body && fiber->group() != nullptr) fiber = &fiber->group()->parent();
  return fiber == body;
}

// A stage's worker is no child of its caller, but has the caller's values while it answers.
bool DeadlockDetector::Holder::has_called_this_worker() const noexcept {
  const TaskOwner* const worker = owner_of(current_context());
  return is_running() && worker != nullptr && worker != owner_;
}

void DeadlockDetector::Holder::note_released() noexcept {
  const std::lock_guard guard(detector_->mutex_);
  if (std::exchange(has_connection_, false) && waits_ > 0) --detector_->blocked_;
}

bool DeadlockDetector::is_inside_transaction() const {
  const auto is_around = [this](const Holder& holder) {
    return holder.detector_ == this &&
           (holder.waits_for_this_task() || holder.has_called_this_worker());
  };
  return !inherited_holders_if(is_around).empty();
}

Task<> DeadlockDetector::watch() {
  const bool inside_transaction = is_inside_transaction();
  const Holders waiting = inherited_holders_if([this](const Holder& holder) {
    return holder.detector_ == this && holder.waits_for_this_task();
  });
  const bool all_are_blocked = !waiting.empty() && begin_wait(waiting);
  const OnExit ended([&] {
    if (!waiting.empty()) end_wait(waiting);
  });
  if (all_are_blocked) {
    misuse(
        "deadlock: every connection is held by a transaction whose body waits for another one. "
        "In the body, run statements on the Transaction and not on the Client");
  }

  TimePoint progress = now();
  for (TimePoint seen = TimePoint::min(); progress > seen;) {
    seen = progress;
    co_await sleep_until(Delay(max_stall_).after(seen));
    progress = last_progress(inside_transaction);
  }
  misuse(
      fmt::format("probable deadlock: no connection has come free in {} s (Options::max_stall). "
                  "Do the transactions, streams or COPYs that hold them wait for the same Client?",
                  std::chrono::duration<double>(max_stall_).count()));
}

TimePoint DeadlockDetector::last_progress(bool inside_transaction) const noexcept {
  // The other connections may be waiting in the server for the locks of this very transaction.
  if (inside_transaction) return last_return_;
  return server_waits_ > 0 ? now() : last_use_.load();
}

bool DeadlockDetector::begin_wait(const Holders& holders) noexcept {
  const std::lock_guard guard(mutex_);
  for (const auto& holder : holders) {
    if (++holder->waits_ == 1 && holder->has_connection_) ++blocked_;
  }
  return blocked_ == connections_;
}

void DeadlockDetector::end_wait(const Holders& holders) noexcept {
  const std::lock_guard guard(mutex_);
  for (const auto& holder : holders) {
    if (--holder->waits_ == 0 && holder->has_connection_) --blocked_;
  }
}

}  // namespace leat::detail::postgres
