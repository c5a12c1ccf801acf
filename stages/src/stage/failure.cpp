#include "stage/failure.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/overloaded.hpp>

namespace leat::detail {
namespace {

/// An item that is refused this often while others get through is refused for a reason of its own.
constexpr std::size_t singled_out_for_blame = 2;
/// Its pauses then double up to this, which is as long as a stage waits between probes.
constexpr Duration longest_pause_when_singled_out = std::chrono::seconds(10);

class Resolution {
 public:
  explicit Resolution(WorkerRecord& record) noexcept
      : record_(record),
        stage_(record.stage()),
        worker_(record.worker()),
        options_(stage_.options().retry),
        tries_(record.tries) {}

  /// Sets aside the failed inputs that get another attempt.
  void postpone_what_may_run_again() {
    if (worker_.refusal != nullptr) return after_refusal(*worker_.refusal);
    // What a generator has yielded cannot be taken back.
    if (options_.attempts == 1 || worker_.yielded) return;
    if (worker_.failing > 1 && !worker_.timeout) return split();
    if (++tries_.failures + refusals_that_count() >= options_.attempts) return;
    postpone(begin_retry(Delay(retry_pause(options_, tries_.failures)).after(now())),
             worker_.failing);
  }

  /// The rest of a burst goes behind an item that was set aside, which keeps the order. After a
  /// refusal it waits for the end of the hold-off too.
  void postpone_the_rest() {
    const bool may_go_on = record_.postponed.empty() && worker_.refusal == nullptr;
    if (may_go_on || worker_.inputs_left() == 0) return;
    tries_ = {};
    Retry& rest = begin_retry(std::nullopt);
    rest.is_repeat = false;
    postpone(rest, worker_.inputs_left());
  }

  /// Gives the failure to the callers among the inputs that still have it. True if that is all.
  bool fail_calls() {
    std::size_t calls = 0;
    for (std::size_t offset = 0; offset < worker_.failing; ++offset) {
      if (CallRequest* const call = worker_.call_at(offset)) {
        call->error = error_for_calls_ ? error_for_calls_ : Error(worker_.failure);
        ++calls;
      }
    }
    return calls == worker_.failing;
  }

 private:
  void after_refusal(const Overloaded& refusal) {
    stage_.note_overload(record_, refusal.delay());
    // Not an `Overloaded`, or a handler that made the call would be run again for it.
    error_for_calls_ = stage_.error(Errc::overloaded, refusal.what());
    if (worker_.yielded) return;
    if (!stage_.keeps_items()) {
      const std::string problem = fmt::format(
          "the handler threw Overloaded ({}), and cannot be run again since it has taken the item "
          "over: have it take a reference",
          refusal.what());
      error_for_calls_ = stage_.error(Errc::overloaded, problem);
      worker_.failure = error_for_calls_.exception();
      return;
    }
    if (!tries_.first_refusal) tries_.first_refusal = now();
    const bool calls_go_on = tries_.failures + ++tries_.refusals < options_.attempts;
    const bool items_go_on =
        now() - *tries_.first_refusal < options_.patience && refusal.delay() <= options_.patience;
    const bool only_calls = worker_.failing == 1 && worker_.call_at(0) != nullptr;
    if (only_calls ? !calls_go_on : !items_go_on) return;

    Retry& retry = begin_retry(Delay(pause_after(refusal)).after(now()));
    while (worker_.failing > 0) {
      if (CallRequest* const call = worker_.call_at(0); call != nullptr && !calls_go_on) {
        call->error = error_for_calls_;
        worker_.pop_inputs(1);
        --worker_.failing;
      } else {
        postpone(retry, 1);
      }
    }
  }

  // In an outage the pause need not grow, since the stage holds off for longer and longer by
  // itself.
  Duration pause_after(const Overloaded& refusal) {
    const std::uint64_t done = stage_.count_done();
    if (std::exchange(tries_.done_before, done) < done && tries_.refusals > 1) {
      ++tries_.times_singled_out;
      record_.blames_item = tries_.times_singled_out >= singled_out_for_blame;
    }
    const bool has_delay = refusal.delay() > Duration::zero();
    const RetryOptions doubling{.backoff = has_delay ? *refusal.delay() : options_.backoff,
                                .max_backoff = longest_pause_when_singled_out};
    return retry_pause(doubling, tries_.times_singled_out);
  }

  void split() {
    record_.blames_item = true;
    tries_.failures = 0;
    postpone(begin_retry(std::nullopt), (worker_.failing + 1) / 2);
    postpone(begin_retry(std::nullopt), worker_.failing);
  }

  [[nodiscard]] std::size_t refusals_that_count() const noexcept {
    return worker_.failing == 1 && worker_.call_at(0) != nullptr ? tries_.refusals : 0;
  }

  Retry& begin_retry(std::optional<TimePoint> due) {
    stage_.prepare_to_postpone(record_);
    return record_.postponed.emplace_back().retries.emplace_back(
        Retry{.tries = tries_, .due = due});
  }

  void postpone(Retry& retry, std::size_t count) {
    for (; count > 0; --count) {
      const std::vector<std::size_t>& weights = worker_.inputs.weights;
      // The node is made first, so that an item which has left the worker is never lost.
      std::list<Retry::Item> item(1);
      item.front().call = worker_.call_at(0);
      item.front().weight = weights.empty() ? 0 : weights[worker_.position()];
      item.front().box = worker_.box_input();
      if (item.front().call != nullptr) item.front().call->is_postponed = true;
      retry.items.splice(retry.items.end(), item);
      ++worker_.postponed;
      if (worker_.failing == 0) continue;
      --worker_.failing;
      --worker_.failed;
    }
  }

  WorkerRecord& record_;
  StageCore& stage_;
  Worker& worker_;
  const RetryOptions& options_;
  Tries tries_;
  Error error_for_calls_;
};

}  // namespace

bool resolve_failure(WorkerRecord& record) {
  Worker& worker = record.worker();
  Resolution resolution(record);
  resolution.postpone_what_may_run_again();
  if (!resolution.fail_calls() && !worker.report_failure()) return true;
  end_failure(record);
  return false;
}

void end_failure(WorkerRecord& record) {
  record.worker().discard_failed();
  Resolution(record).postpone_the_rest();
}

}  // namespace leat::detail
