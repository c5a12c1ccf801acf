#include "stage/calls.hpp"

#include "stage/intake.hpp"
#include "stage/settle.hpp"

namespace leat::detail {
namespace {

using CallState = CallRequest::State;

void set_state(CallRequest& call, CallState state) noexcept {
  call.state.store(state, std::memory_order_relaxed);
}

void withdraw(StageState& stage, CallRequest& call) noexcept {
  static_cast<Waiter&>(call).unlink();
  stage.backlog->withdraw(call);
  ++stage.totals.dropped;
}

/// Returns the worker to interrupt once the lock is released, if there is one on this loop.
Worker* cancel_locked(StageState& stage, CallRequest& call) noexcept {
  const CallState state = call.state.load(std::memory_order_relaxed);
  if (state == CallState::waiting_for_room || state == CallState::queued) {
    state == CallState::queued ? withdraw(stage, call) : stage.injectors.remove(call);
    end_dependence(call);
    call.caller->abort();
    settle(stage);
    return nullptr;
  }
  if (state != CallState::running) return nullptr;

  call.abandoned = true;
  if (!stage.recipe->waits || stage.batching) return nullptr;
  if (call.runner->home == this_thread.home) return call.runner;
  call.cancel_under_way = true;
  call.runner->home->post(call);
  return nullptr;
}

}  // namespace

void queue_call(StageState& stage, CallRequest& call) {
  stage.backlog->push(call);
  stage.queued_calls.push_back(call);
  set_state(call, CallState::queued);
  ++stage.totals.calls_accepted;
}

void start_call(CallRequest& call, Worker& worker) noexcept {
  static_cast<Waiter&>(call).unlink();
  set_state(call, CallState::running);
  call.runner = &worker;
}

void drop_call(StageState& stage, CallRequest& call, const Error& error) noexcept {
  withdraw(stage, call);
  call.error = error;
  answer(stage, call);
}

void answer(StageState& stage, CallRequest& call) noexcept {
  end_dependence(call);
  // The request must outlive the message that it is. That answers when it arrives.
  if (call.cancel_under_way) return set_state(call, CallState::finished);

  set_state(call, CallState::answered);
  const bool stopped = !call.succeeded && !call.error;
  if (!stopped || !call.abandoned) {
    if (stopped) call.error = stage.closed_error;
    stage.port.lock.wake(*call.caller);
  } else if (call.caller->is_local()) {
    call.caller->abort();
  } else {
    call.caller_home->post(call);
  }
}

void CallRequest::cancel(Fiber& /*fiber*/) noexcept {
  // Once the call is answered, another loop may destroy the stage. Relaxed is enough: if that has
  // looked for pins already, taking this one shows the answer.
  const Pin pin(&stage->injectors);
  if (state.load(std::memory_order_relaxed) == CallState::answered) return;
  Worker* worker = nullptr;
  {
    const Guard guard(stage->port.lock);
    worker = cancel_locked(*stage, *this);
  }
  if (worker != nullptr) worker->interrupt();
}

// Relaxed is enough: the state was last set on this loop, or before the message was posted.
void CallRequest::run() noexcept {
  const CallState present = state.load(std::memory_order_relaxed);
  if (present == CallState::answered) return caller->abort();
  if (present == CallState::finished) {
    // The worker has let go of the call, so the stage may be gone.
    set_state(*this, CallState::answered);
    return succeeded || error ? caller->wake() : caller_home->post(*this);
  }

  // This is the worker's loop, so it cannot answer the call meanwhile.
  cancel_under_way = false;
  runner->interrupt();
}

const void* CallRequest::text_owner() const noexcept {
  return &stage->injectors;
}

std::string_view CallRequest::describe() const noexcept {
  const bool stage_is_done = state.load(std::memory_order_relaxed) >= CallState::finished;
  return stage_is_done ? "its turn" : std::string_view(stage->waits_for_answer);
}

}  // namespace leat::detail
