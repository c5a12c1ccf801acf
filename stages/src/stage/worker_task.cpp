// The life of a worker, on a loop or on a thread of its own.

#include "stage/worker_task.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include <leat/runtime/attempt.hpp>
#include <leat/runtime/blocking.hpp>
#include <leat/runtime/detail/block_on.hpp>
#include <leat/runtime/detail/fork.hpp>
#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/loops.hpp>
#include <leat/runtime/simulate.hpp>
#include <leat/runtime/when.hpp>

#include "stage/attempt_timer.hpp"
#include "stage/failure.hpp"
#include "stage/processor_use.hpp"
#include "stage/wait_detector.hpp"

namespace leat::detail {
namespace {

using Step = StageCore::Step;

/// Asks the stage what to do next.
class [[nodiscard]] NextStep : public Operation<NextStep> {
 public:
  explicit NextStep(WorkerRecord& worker) noexcept : worker_(worker) {}

  // On a loop, this yields before it takes inputs and not after, so that no item waits in the hands
  // of a worker that does not run.
  bool begin() {
    if (this_fiber().cancelled()) {
      this_fiber().abort();
      return false;
    }
    spend_budget();
    return ask(this_thread.budget < budget_for_a_handler);
  }

  bool start() { return ask(false); }
  [[nodiscard]] Step value() const noexcept { return step_; }

 private:
  bool ask(bool must_yield) {
    step_ = worker_.stage().next_step(worker_, must_yield);
    return step_ != Step::wait;
  }

  WorkerRecord& worker_;
  Step step_ = Step::wait;
};

/// Waits until the next stage has accepted the worker's first output.
class [[nodiscard]] PassOn : public Operation<PassOn> {
 public:
  explicit PassOn(WorkerRecord& worker) noexcept
      : worker_(worker), delivery_(worker.worker().next_delivery()), request_(delivery_.output) {
    request_.weight = delivery_.weight;
  }
  PassOn(PassOn&& other) noexcept : PassOn(other.worker_) {}

  bool start() {
    worker_.stage().note_handled(worker_);
    return delivery_.stage->start(request_);
  }
  [[nodiscard]] bool failed() const noexcept { return static_cast<bool>(request_.error); }
  Error error() noexcept { return request_.error; }
  void value() noexcept { worker_.worker().note_passed_on(); }

 private:
  WorkerRecord& worker_;
  Worker::Delivery delivery_;
  InjectRequest request_;
};

/// Runs a coroutine handler, and tells the stage if it has to wait.
class [[nodiscard]] Handle : public Operation<Handle> {
 public:
  explicit Handle(WorkerRecord& worker) : worker_(worker), call_(worker.worker().handle_async()) {}

  bool begin() noexcept {
    if (call_.begin()) return true;
    detector_.begin(worker_, this_fiber());
    return false;
  }

  [[nodiscard]] bool failed() const noexcept { return call_.failed(); }
  Error error() noexcept { return call_.error(); }

 private:
  WorkerRecord& worker_;
  Call<void> call_;
  WaitDetector detector_;
};

/// The call that the worker handles, if that is one and not part of a batch.
const CallRequest* only_call(const WorkerRecord& worker) noexcept {
  const auto& calls = worker.worker().inputs.calls;
  return calls.empty() || worker.stage().handler().batched ? nullptr : calls.front().request;
}

/// Runs the handler as a fiber of its own, which the stage's timeout can cancel.
class [[nodiscard]] HandleInTime : public Operation<HandleInTime> {
 public:
  [[gnu::flatten]] explicit HandleInTime(WorkerRecord& worker)
      : handle_(worker), timer_(worker, fork_) {
    worker.worker().timeout = nullptr;
  }

  bool begin() noexcept { return fork_.begin(); }
  [[nodiscard]] bool failed() const noexcept { return static_cast<bool>(fork_.error()); }
  Error error() noexcept { return fork_.error(); }

 private:
  Handle handle_;
  Fork<Handle&> fork_{{.always_returns = true}, handle_};
  AttemptTimer timer_;
};

/// Runs a worker's steps as a fiber that the caller of the present call can cancel. One such fiber
/// serves call after call until that happens.
class [[nodiscard]] ForCallers final : public Fork<Call<Step>&> {
 public:
  ForCallers(WorkerRecord& worker, Call<Step>& steps) noexcept : Fork({}, steps), worker_(worker) {
    worker.interruptible = this;
  }
  ~ForCallers() { worker_.interruptible = nullptr; }

  /// The calls that the handler makes are as urgent as the one that it serves.
  [[nodiscard]] const Fiber& works_for() const noexcept override {
    const CallRequest* const call = only_call(worker_);
    return call != nullptr ? *call->caller : parent();
  }

 private:
  WorkerRecord& worker_;
};

/// Deals with a plain handler's failures, and runs it over the inputs after each. True if it has
/// stopped at one for which `on_error` has to be awaited.
bool get_past_failures(WorkerRecord& record) {
  Worker& worker = record.worker();
  while (worker.failing > 0) {
    if (resolve_failure(record)) return true;
    if (worker.inputs_left() > 0) worker.handle();
  }
  return false;
}

/// On a thread, `on_error` is never one that has to be awaited.
void handle_on_thread(WorkerRecord& record) {
  record.worker().handle();
  get_past_failures(record);
}

void end_work(Worker& worker) noexcept {
  worker.discard_failed();
  worker.destroy_handler();
}

bool has_to_deliver(const StageCore& stage, Step step) noexcept {
  return stage.handler().has_outputs &&
         step == (stage.keeps_order() ? Step::deliver : Step::handle);
}

void adopt_batching(WorkerRecord& record) {
  if (const auto batching = record.worker().batching()) record.stage().adopt_batching(*batching);
}

/// Takes `step`, which is `wait` if the worker has none yet, and those that follow. Returns the
/// first that it leaves undone: `leave`, or `handle` for a call that has to run under `ForCallers`.
Task<Step> take_steps(WorkerRecord& record, Step step) {
  StageCore& stage = record.stage();
  Worker& worker = record.worker();
  const bool has_timeout = stage.options().timeout != Duration::max();
  const bool stops_at_a_call = stage.lets_callers_interrupt() && record.interruptible == nullptr;
  for (; step != Step::leave; step = co_await NextStep(record)) {
    if (stops_at_a_call && step == Step::handle && only_call(record) != nullptr) break;
    if (step != Step::handle) {
      // There is nothing to run.
    } else if (stage.on_threads()) {
      // A simulation has no threads, but lets a `blocking` function block.
      co_await blocking([&record] { handle_on_thread(record); });
    } else if (!stage.handler().is_coroutine) {
      worker.handle();
    } else if (const CallersValues values(only_call(record)); has_timeout) {
      co_await HandleInTime(record);
    } else {
      co_await Handle(record);
    }
    while (worker.failing > 0 && get_past_failures(record)) {
      co_await await_report(worker);
      end_failure(record);
      if (worker.inputs_left() > 0) worker.handle();
    }
    if (!has_to_deliver(stage, step)) continue;
    while (!worker.offer_outputs()) co_await PassOn(record);
  }
  co_return step;
}

Task<> work_on_loop(WorkerRecord& record) {
  StageCore& stage = record.stage();
  Worker& worker = record.worker();
  record.fiber = &this_fiber();
  const OnExit on_this_thread([&worker] { end_work(worker); });
  if (stage.handler().factory_is_coroutine) {
    const auto [made, closed] =
        co_await when_any(worker.make_handler_async(), stage.closed().wait());
    if (!made) co_return;
  }
  worker.make_handler();
  adopt_batching(record);
  const Step undone = co_await take_steps(record, Step::wait);
  if (undone == Step::leave) co_return;
  // Each round ends when a caller cancels it, or when the worker leaves.
  for (Step first = undone;; first = Step::wait) {
    Call<Step> steps(take_steps(record, first));
    ForCallers fork(record, steps);
    co_await fork;
    if (fork.error()) fork.error().raise();
    if (fork.branch().succeeded()) co_return;
  }
}

void work_on_thread(WorkerRecord& record) {
  Worker& worker = record.worker();
  const OnExit on_this_thread([&worker] { end_work(worker); });
  worker.make_handler();
  adopt_batching(record);
  ProcessorUse processor_use;
  while (true) {
    const Step step = block_on(record.name, NextStep(record));
    if (step == Step::leave) return;
    if (step == Step::handle) {
      if (const auto part = processor_use.run(worker)) record.stage().note_computing(*part);
      while (!blocking_is_cancelled() && worker.take_next()) worker.handle();
      get_past_failures(record);
    }
    if (!has_to_deliver(record.stage(), step)) continue;
    while (!worker.offer_outputs()) block_on("set_next", PassOn(record));
  }
}

Task<> work_on_own_thread(WorkerRecord& record) {
  co_await OnThread(ThreadWork::Where::own_thread, detail::bind(work_on_thread, std::ref(record)));
}

Task<> work(WorkerRecord& record) {
  const bool has_thread = record.stage().on_threads() && !is_simulated();
  return has_thread ? work_on_own_thread(record) : work_on_loop(record);
}

/// The stage owns the record. This accounts for the worker, even if its task never starts.
struct Dismiss {
  void operator()(WorkerRecord* worker) const noexcept { worker->stage().dismiss(*worker); }
};

Task<> run_worker(std::unique_ptr<WorkerRecord, Dismiss> worker) {
  const ContextChange change(*worker);
  const Result<> outcome = co_await attempt(work(*worker));
  const Error& error = outcome.failure();
  if (!error || worker->stage().is_interruption(error.exception())) co_return;
  if (!worker->stage().excuse_failure(*worker, error)) error.raise();
}

}  // namespace

Task<> Worker::nothing_to_await() {
  co_return;
}

void start_worker(StageCore& stage, Scope& scope) {
  std::unique_ptr<WorkerRecord, Dismiss> worker(&stage.add_worker());
  const bool spread = stage.options().runs_on == RunsOn::all_loops;
  const std::size_t loop = spread ? worker->loop() : loop_index();
  scope.spawn_on(loop, run_worker, std::move(worker));
}

}  // namespace leat::detail
