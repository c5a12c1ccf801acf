#include "deadlock_detector.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/task_local.hpp>

#include "error.hpp"

namespace leat::detail::postgres {
namespace {

constinit const TaskLocal<std::shared_ptr<DeadlockDetector::Holder>> innermost_holder;

}  // namespace

Task<> DeadlockDetector::Holder::run(Task<> body) {
  const auto run_body = [&]() -> Task<> {
    context_ = current_context();
    const OnExit ended([this] { context_ = nullptr; });
    co_await std::move(body);
  };
  co_await innermost_holder.with(shared_from_this(), run_body);
}

auto DeadlockDetector::Holder::around_this_task() noexcept -> Holder* {
  const std::shared_ptr<Holder>* const holder = innermost_holder.get();
  // A task that the body spawns into an outer scope inherits the value, though the body does not
  // wait for it. Such a task has a context of its own.
  return holder != nullptr && (*holder)->context_ == current_context() ? holder->get() : nullptr;
}

void DeadlockDetector::Holder::note_released() noexcept {
  const std::lock_guard guard(detector_->mutex_);
  if (std::exchange(has_connection_, false) && waits_ > 0) --detector_->blocked_;
}

bool DeadlockDetector::is_inside_transaction() const noexcept {
  const Holder* holder = Holder::around_this_task();
  while (holder != nullptr && holder->detector_ != this) holder = holder->outer_;
  return holder != nullptr;
}

Task<> DeadlockDetector::watch() {
  const bool inside_transaction = is_inside_transaction();
  Holder* const holder = Holder::around_this_task();
  const bool all_are_blocked = inside_transaction && begin_wait(holder);
  const OnExit ended([&] {
    if (inside_transaction) end_wait(holder);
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

bool DeadlockDetector::begin_wait(Holder* innermost) noexcept {
  const std::lock_guard guard(mutex_);
  for (Holder* holder = innermost; holder != nullptr; holder = holder->outer_) {
    if (holder->detector_ != this) continue;
    if (++holder->waits_ == 1 && holder->has_connection_) ++blocked_;
  }
  return blocked_ == connections_;
}

void DeadlockDetector::end_wait(Holder* innermost) noexcept {
  const std::lock_guard guard(mutex_);
  for (Holder* holder = innermost; holder != nullptr; holder = holder->outer_) {
    if (holder->detector_ != this) continue;
    if (--holder->waits_ == 0 && holder->has_connection_) --blocked_;
  }
}

}  // namespace leat::detail::postgres
