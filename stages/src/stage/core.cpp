// Setting a stage up, and describing it.

#include "stage/core.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/detail/block_on.hpp>

namespace leat::detail {
namespace {

StageOptions completed(StageOptions options, const HandlerInfo& handler) {
  if (options.name.empty()) options.name = "unnamed";
  // Such a handler has its effects as it runs, so they cannot be put in order afterwards.
  const bool is_serial = options.ordered && (!handler.has_outputs || handler.is_generator);
  if (is_serial && options.min_workers <= options.max_workers) {
    options.min_workers = std::min<std::size_t>(options.min_workers, 1);
    options.max_workers = std::min<std::size_t>(options.max_workers, 1);
  }
  return options;
}

/// What is wrong with the options, or nothing.
std::string problem_with(const StageOptions& options, const HandlerInfo& handler) {
  if (options.min_workers > options.max_workers) {
    return fmt::format("min_workers ({}) is greater than max_workers ({})", options.min_workers,
                       options.max_workers);
  }
  if (options.max_workers == 0) return "max_workers is 0, so no item would ever be handled";
  if (options.capacity == 0) return "capacity is 0, but must be at least 1";
  if (options.shed_after < Duration::zero()) return "shed_after is negative";
  if (options.max_bytes == 0) return "max_bytes is 0, but must be at least 1";
  if (options.timeout <= Duration::zero()) return "timeout must be longer than zero";
  if (options.timeout != Duration::max() && !handler.is_coroutine) {
    return "a timeout cannot interrupt a plain function: make the handler a coroutine";
  }
  if (options.retry.attempts == 0) return "retry.attempts is 0, but must be at least 1";
  if (options.retry.attempts > 1 && !handler.keeps_items && !handler.can_copy_items) {
    return "a retry needs the item again, but the handler takes it over and it cannot be copied: "
           "have the handler take a reference";
  }
  if (options.runs_on == RunsOn::threads &&
      (handler.is_coroutine || handler.factory_is_coroutine)) {
    return "RunsOn::threads is for plain functions that block; a coroutine needs RunsOn::loop or "
           "RunsOn::all_loops";
  }
  return {};
}

}  // namespace

StageCore::StageCore(AnyStage& stage, StageOptions options, HandlerInfo handler)
    : stage_(stage),
      options_(completed(std::move(options), handler)),
      handler_(std::move(handler)),
      title_("stage '" + options_.name + "'"),
      waits_for_answer_("an answer from " + title_),
      takes_bursts_(
          !may_wait() && !handler_.batched &&
          (options_.retry.attempts == 1 || (!options_.ordered && options_.max_workers > 1))),
      passes_over_calls_(options_.tuning == Tuning::guarded && options_.max_workers > 1 &&
                         !options_.ordered && !handler_.batched),
      takes_fast_(may_wait() && !handler_.batched && options_.timeout == Duration::max()),
      backlog_(stage.lock_, stage.fifo_, options_, title_),
      workers_(stage.lock_, title_) {
  if (const std::string problem = problem_with(options_, handler_); !problem.empty()) {
    error(Errc::misuse, problem).raise();
  }
  if (handler_.batching) use_batching(*handler_.batching);
  decide_on_weighing();
  if (options_.timeout != Duration::max()) {
    timeout_error_ = error(Errc::timed_out, "the handler took longer than the stage's timeout");
  }
  // One worker keeps the order by itself.
  if (options_.ordered && handler_.has_outputs && options_.max_workers > 1) {
    sequencer_.emplace(options_.max_workers);
    takes_fast_ = false;
  }
}

// Workers read `weighs_` without the lock, so it must not change once the stage has items.
void StageCore::decide_on_weighing() {
  const bool varies = handler_.weights_vary || (handler_.has_outputs && handler_.output_size == 0);
  // Only the factory knows the bounds of such batches.
  const bool bounds_batches = handler_.batched && (!batcher_ || batcher_->bytes() != SIZE_MAX);
  const std::size_t at_once =
      batcher_ ? batcher_->size() : (takes_bursts_ ? Meter::longest_stride : 1);
  const double most_items =
      static_cast<double>(backlog_.capacity()) +
      static_cast<double>(options_.max_workers) * static_cast<double>(at_once);
  const auto size = static_cast<double>(std::max(handler_.item_size, handler_.output_size));
  weighs_ = varies || bounds_batches || most_items * size > static_cast<double>(options_.max_bytes);
}

void StageCore::set_weigher(std::function<std::size_t(const void*)> weigh) {
  if (home_ != nullptr || backlog_.counts().size > 0) {
    error(Errc::misuse, "weigh_by must come before the first item, and before the stage runs")
        .raise();
  }
  weigher_ = std::move(weigh);
  stage_.fifo_.expect_other_weights();
  weighs_ = true;
}

void StageCore::use_batching(BatchOptions batch) {
  if (batch.size == 0) error(Errc::misuse, "the size of a batch is 0").raise();
  if (batch.bytes == 0) error(Errc::misuse, "the bytes of a batch are 0").raise();
  if (backlog_.sheds() && options_.shed_after <= batch.linger) {
    error(Errc::misuse,
          "shed_after must be longer than a batch's linger, or items would be shed while they wait "
          "for their batch to fill")
        .raise();
  }
  batcher_.emplace(batch);
  backlog_.raise_capacity(batch.size);
}

void StageCore::check_can_configure(std::string_view call) const {
  if (home_ != nullptr && (options_.runs_on != RunsOn::loop || home_ != this_thread.home)) {
    error(Errc::misuse, fmt::format("{} must come before the stage runs", call)).raise();
  }
}

void StageCore::set_keyed_queue(std::unique_ptr<Queue> queue) {
  if (home_ != nullptr || backlog_.counts().size > 0) {
    error(Errc::misuse, "key_by must come before the first item, and before the stage runs")
        .raise();
  }
  if (options_.ordered) {
    error(Errc::misuse,
          "key_by and ordered do not combine, since an item that waits for its key would hold up "
          "every later output; key_by alone keeps the order of each key")
        .raise();
  }
  backlog_.use_keys(std::move(queue));
  if (options_.retry.attempts > 1) takes_bursts_ = false;
}

Error StageCore::error(std::error_code code, std::string_view problem) const {
  return {code, fmt::format("{}: {}", title_, problem)};
}

bool StageCore::is_interruption(const std::exception_ptr& exception) const noexcept {
  if (!stopping_.load(std::memory_order_relaxed) && !blocking_is_cancelled()) return false;
  const std::error_code code = Error(exception).code();
  return code == Errc::closed || code == Errc::cancelled;
}

StageStats StageCore::stats() {
  const VisitorGuard guard(stage_.lock_);
  count_fast_path();
  StageStats stats{
      .queued = backlog_.counts().size + backlog_.retries().items(),
      .workers = workers_.size(),
      .busy = workers_.active() - workers_.blocked(),
      .blocked = workers_.blocked(),
      .ceiling = limit_,
      .accepted = backlog_.accepted(),
      .done = totals_.done,
      .failed = totals_.failed,
      .dropped = totals_.dropped + backlog_.dropped(),
      .refused = totals_.refused,
      .retrying = backlog_.retries().items(),
      .retries = backlog_.retries().repeated(),
      .held_back = held_back(),
  };
  const std::uint64_t inside = stats.accepted - stats.done - stats.failed - stats.dropped;
  stats.bytes = weighs_ ? backlog_.bytes() : inside * handler_.item_size;
  // A handler that cannot wait needs a loop to itself to be under way.
  meter_.describe(stats, may_wait() ? limit_ : std::min(workers_.loops(), limit_));
  return stats;
}

HeldBack StageCore::held_back() const noexcept {
  if (phase_ != Phase::running) return HeldBack::no;
  if (hold_off_.holds()) return HeldBack::by_overload;
  if (permits_ && workers_.active() < limit_ && ready_in(backlog_.counts()) > *permits_) {
    return HeldBack::by_rate;
  }
  return backlog_.waits_for_bytes() ? HeldBack::by_bytes : HeldBack::no;
}

}  // namespace leat::detail
