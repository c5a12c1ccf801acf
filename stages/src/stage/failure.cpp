#include "stage/failure.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/overloaded.hpp>

namespace leat::detail {
namespace {

/// An item that is refused this often while others get through is refused for a reason of its own.
/// Its pauses then double, up to the longest that a stage waits between probes.
constexpr std::size_t singled_out_for_blame = 2;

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
        worker_.pop_failed(1);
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
                                .max_backoff = HoldOff::longest_pause};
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

  /// A run of items that show their weight has one entry between them, and is weighed again.
  [[nodiscard]] std::size_t weight_of_input(std::size_t position, const void* item) const {
    const Inputs& inputs = worker_.inputs;
    const bool each_has_one = inputs.weights.size() == inputs.count;
    return each_has_one ? inputs.weights[position] : stage_.weigh(item).value_or(0);
  }

  void postpone(Retry& retry, std::size_t count) {
    for (; count > 0; --count) {
      const std::size_t position = worker_.position();
      // The node is made first, so that an item which has left the worker is never lost.
      std::list<Retry::Item> item(1);
      item.front().call = worker_.call_at(0);
      item.front().box = worker_.box_input();
      item.front().weight = weight_of_input(position, item.front().box.get());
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

/// A caller has the failure already. True if an injected item is left that has it too.
bool skip_failed_calls(Worker& worker) noexcept {
  while (worker.failing > 0 && worker.call_at(0) != nullptr) worker.pop_failed(1);
  return worker.failing > 0;
}

/// An `on_error` that does not take the item is called once for a whole batch.
void end_report(Worker& worker) noexcept {
  worker.pop_failed(worker.on_error_form().takes_item ? 1 : worker.failing);
}

/// The items of a batch that `on_error` will never see are left for `on_drop`.
void spare_unreported(Worker& worker) noexcept {
  if (worker.failing > 0) end_report(worker);
  worker.failed -= std::exchange(worker.failing, 0);
}

/// Gives the failure to a plain `on_error`, and throws it if there is none.
void report(Worker& worker) {
  if (!worker.on_error_form().is_set) std::rethrow_exception(worker.failure);
  const OnExit if_cut_short([&worker] { spare_unreported(worker); });
  for (; skip_failed_calls(worker); end_report(worker)) {
    std::exception_ptr error = worker.failure;
    worker.call_on_error(error);
  }
}

}  // namespace

Task<> await_report(Worker& worker) {
  const OnExit if_cut_short([&worker] { spare_unreported(worker); });
  for (; skip_failed_calls(worker); end_report(worker)) {
    std::exception_ptr error = worker.failure;
    co_await worker.await_on_error(error);
  }
}

bool resolve_failure(WorkerRecord& record) {
  Worker& worker = record.worker();
  Resolution resolution(record);
  resolution.postpone_what_may_run_again();
  if (!resolution.fail_calls()) {
    if (worker.on_error_form().is_awaited) return true;
    report(worker);
  }
  end_failure(record);
  return false;
}

void end_failure(WorkerRecord& record) {
  record.worker().discard_failed();
  Resolution(record).postpone_the_rest();
}

}  // namespace leat::detail
