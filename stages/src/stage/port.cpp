#include <exception>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/detail/block_on.hpp>
#include <leat/stages/detail/port.hpp>

#include "stage/demand.hpp"
#include "stage/stage_state.hpp"
#include "supervisor/supervision.hpp"

namespace leat::detail {

Port::Port(StageOptions options, Backlog& plain, std::unique_ptr<Recipe> recipe)
    : fifo(plain),
      state_(std::make_unique<StageState>(*this, std::move(options), std::move(recipe))) {}

Port::~Port() {
  if (state_->supervision != nullptr) state_->supervision->remove(*state_);
}

// Setting up takes no lock: that would cost a stage built outside its loop the cheap one for good.

void Port::set_next(Port& next) {
  check_can_configure("set_next");
  state_->next = &next;
}

void Port::set_backlog(std::unique_ptr<Backlog> backlog) {
  if (state_->running || state_->backlog->counts().size > 0) {
    misuse("key_by must come before the first item, and before the stage runs").raise();
  }
  if (state_->options.ordered) {
    misuse(
        "key_by and ordered do not combine, since an item that waits for its key would hold up "
        "every later output; key_by alone keeps the order of each key")
        .raise();
  }
  state_->keyed = std::move(backlog);
  state_->backlog = state_->keyed.get();
}

void Port::set_on_clogged(std::function<void()> callback) {
  check_can_configure("on_clogged");
  state_->on_clogged = std::move(callback);
}

void Port::check_can_configure(std::string_view call) const {
  if (state_->running && !state_->supervision->has_only_local_workers(*state_)) {
    misuse(fmt::format("{} must come before the stage runs", call)).raise();
  }
}

void Port::check_keeps_items() const {
  if (state_->recipe->keeps_items) return;
  misuse("on_error cannot see an item that the handler has taken over: have the handler take In&")
      .raise();
}

bool Port::is_interruption(const std::exception_ptr& exception) const noexcept {
  if (!state_->stopping.load(std::memory_order_relaxed) && !blocking_is_cancelled()) return false;
  const std::error_code code = Error(exception).code();
  return code == Errc::closed || code == Errc::cancelled;
}

Error Port::misuse(std::string_view problem) const {
  return state_->error(Errc::misuse, problem);
}

const std::string& Port::name() const noexcept {
  return state_->options.name;
}

StageStats Port::stats() const {
  const Guard guard(lock);
  StageState& stage = *state_;
  const Backlog::Counts counts = stage.backlog->counts();
  StageStats stats{
      .queued = counts.size,
      .workers = stage.crew.size(),
      .busy = stage.crew.busy(),
      .blocked = stage.crew.blocked,
      .ceiling = stage.limit,
      .accepted = stage.accepted(counts),
      .done = stage.done(),
      .failed = stage.totals.failed,
      .dropped = stage.totals.dropped,
      .refused = stage.totals.refused,
  };
  const bool needs_a_loop_each = !stage.recipe->waits && !stage.on_threads();
  stage.meter.describe(stats,
                       needs_a_loop_each ? std::min(stage.crew.posts(), stage.limit) : stage.limit);
  return stats;
}

}  // namespace leat::detail
