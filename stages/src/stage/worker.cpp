#include "stage/worker.hpp"

#include <exception>
#include <functional>
#include <utility>

#include <leat/runtime/attempt.hpp>
#include <leat/runtime/blocking.hpp>
#include <leat/runtime/detail/block_on.hpp>
#include <leat/runtime/detail/fork.hpp>
#include <leat/runtime/simulate.hpp>

#include "stage/dispatch.hpp"
#include "stage/wait_detector.hpp"

namespace leat::detail {
namespace {

/// A visit to the queue.
class [[nodiscard]] Visit : public Operation<Visit> {
 public:
  explicit Visit(Worker& worker) noexcept : worker_(worker) {}

  // On a loop, this yields before it takes a load and not after, so that no item waits in the hands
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
    step_ = next_step(worker_, must_yield);
    return step_ != Step::wait;
  }

  Worker& worker_;
  Step step_ = Step::wait;
};

/// Waits until the next stage has accepted the first output of a parcel.
class [[nodiscard]] PassOn : public Operation<PassOn> {
 public:
  PassOn(Port& next, Parcel& parcel) noexcept
      : next_(next), parcel_(parcel), request_(parcel.front()) {}
  PassOn(PassOn&& other) noexcept : PassOn(other.next_, other.parcel_) {}

  bool start() { return next_.start(request_); }
  [[nodiscard]] bool failed() const noexcept { return static_cast<bool>(request_.error); }
  Error error() noexcept { return request_.error; }
  void value() noexcept { parcel_.pop(1); }

 private:
  Port& next_;
  Parcel& parcel_;
  InjectRequest request_;
};

/// Runs a coroutine handler, and tells the stage if it has to wait.
class [[nodiscard]] Handle : public Operation<Handle> {
 public:
  Handle(Worker& worker, Invoker& invoker)
      : worker_(worker),
        call_(invoker.handle_waiting(*worker.load, *worker.parcel, worker.stage.next)) {}

  bool begin() noexcept {
    if (call_.begin()) return true;
    detector_.begin(worker_, this_fiber());
    return false;
  }

  [[nodiscard]] bool failed() const noexcept { return call_.failed(); }
  Error error() noexcept { return call_.error(); }

 private:
  Worker& worker_;
  Call<void> call_;
  WaitDetector detector_;
};

/// Runs the handler of a call as a fiber of its own, which the caller can cancel.
Task<> handle_call(Worker& worker, Invoker& invoker) {
  Handle handle(worker, invoker);
  Fork fork({.always_returns = true}, handle);
  worker.interruptible = &fork;
  if (worker.interrupted) fork.cancel_members();
  co_await fork;
  worker.interruptible = nullptr;
  if (fork.error()) fork.error().raise();
}

/// The parcel to deliver after `step`, or null.
Parcel* parcel_after(Step step, Worker& worker) {
  if (step == Step::wait || (step == Step::handle && worker.stage.sequencer)) return nullptr;
  Parcel* const parcel = step == Step::deliver ? worker.claimed : worker.parcel.get();
  if (parcel->size() == 0) return nullptr;
  if (worker.stage.next == nullptr) {
    worker.stage
        .error(Errc::misuse, "it has an output and no next stage: call set_next, or use call")
        .raise();
  }
  return parcel;
}

void adopt_batching_of(Worker& worker, const Invoker& invoker) {
  if (const auto batching = invoker.batching()) adopt_batching(worker.stage, *batching);
}

Task<> work_on_loop(Worker& worker) {
  StageState& stage = worker.stage;
  const std::unique_ptr<Invoker> invoker = co_await stage.recipe->make_invoker_waiting(stage.port);
  adopt_batching_of(worker, *invoker);
  while (true) {
    const Step step = co_await Visit(worker);
    if (step == Step::leave) co_return;
    if (step != Step::handle) {
      // There is nothing to run.
    } else if (stage.on_threads()) {
      // A simulation has no threads, but lets a `blocking` function block.
      co_await blocking([&] { invoker->handle(*worker.load, *worker.parcel); });
    } else if (!stage.recipe->waits) {
      invoker->handle(*worker.load, *worker.parcel);
    } else if (worker.load->calls.empty() || stage.recipe->batched) {
      co_await Handle(worker, *invoker);
    } else {
      co_await handle_call(worker, *invoker);
    }
    if (Parcel* parcel = parcel_after(step, worker)) {
      while (!parcel->offer(*stage.next)) co_await PassOn(*stage.next, *parcel);
    }
  }
}

void work_on_thread(Worker& worker) {
  StageState& stage = worker.stage;
  const std::unique_ptr<Invoker> invoker = stage.recipe->make_invoker(stage.port);
  adopt_batching_of(worker, *invoker);
  while (true) {
    const Step step = block_on(stage.waits_for_item, Visit(worker));
    if (step == Step::leave) return;
    if (step == Step::handle) invoker->handle(*worker.load, *worker.parcel);
    if (Parcel* parcel = parcel_after(step, worker)) {
      while (!parcel->offer(*stage.next)) block_on("set_next", PassOn(*stage.next, *parcel));
    }
  }
}

Task<> work(Worker& worker) {
  if (worker.stage.on_threads() && !is_simulated()) {
    co_await OnThread(ThreadWork::Where::own_thread,
                      detail::bind(work_on_thread, std::ref(worker)));
  } else {
    co_await work_on_loop(worker);
  }
}

}  // namespace

Worker::Worker(StageState& owner)
    : stage(owner), load(owner.recipe->make_load()), parcel(owner.recipe->make_parcel()) {
  name = stage.title;
  const Guard guard(stage.port.lock);
  stage.crew.enlist(*this);
}

Worker::~Worker() {
  dismiss(*this);
}

Worker* Worker::current() noexcept {
  return static_cast<Worker*>(owner_of(current_context()));
}

void Worker::interrupt() noexcept {
  interrupted = true;
  if (interruptible != nullptr) interruptible->cancel_members();
}

void Worker::withdrawn() noexcept {
  stage.crew.set_state(*this, State::coming);
}

Task<> run_worker(std::unique_ptr<Worker> worker) {
  const ContextChange change(*worker);
  const Result<> outcome = co_await attempt(work(*worker));
  const Error& error = outcome.failure();
  if (error && !worker->stage.port.is_interruption(error.exception())) error.raise();
}

}  // namespace leat::detail
