// How items get into a stage, and how their injectors and callers give up.

#include <algorithm>
#include <exception>
#include <utility>

#include <leat/runtime/detail/lanes.hpp>

#include "stage/core.hpp"

namespace leat::detail {
namespace {

/// In this time a thread handles a few hundred quick items.
constexpr Duration time_for_part_of_a_flood = std::chrono::microseconds(8);

}  // namespace

bool StageCore::is_open() const noexcept {
  return supervisor_ != nullptr && phase_ != Phase::closed && !sealed_;
}

Error StageCore::why_not_open() const {
  if (phase_ == Phase::closed) return backlog_.closed_error();
  if (sealed_) {
    return error(Errc::misuse,
                 "an item came after its on_drain had begun, which would never see it: connect the "
                 "stages with set_next, or add them in the order in which items flow");
  }
  return error(Errc::misuse,
               "it belongs to no supervisor, so nothing would handle its items: give it to a "
               "leat::Supervisor");
}

std::optional<std::size_t> StageCore::weigh(const void* item) const {
  if (!weighs_) return std::nullopt;
  return weigher_ ? weigher_(item) : handler_.weigh(item);
}

AnyStage::Offer StageCore::offer(void* item, std::optional<std::size_t>& weight) {
  if (!weight) weight = weigh(item);
  Locked locked(*this, WorkerRecord::current()->stage().by_its_worker());
  if (!is_open()) return AnyStage::Offer::refused;
  if (!backlog_.has_room(weight)) return AnyStage::Offer::full;
  backlog_.push(item, weight);
  locked.note_only_an_arrival();
  return AnyStage::Offer::accepted;
}

bool StageCore::try_inject(void* item) {
  const std::optional<std::size_t> weight = weigh(item);
  Locked locked(*this);
  if (!is_open()) why_not_open().raise();
  if (!backlog_.has_room(weight)) {
    ++totals_.refused;
    return false;
  }
  backlog_.push(item, weight);
  locked.note_only_an_arrival();
  return true;
}

bool StageCore::start(StageRequest& request) {
  if (request.is_call && handler_.is_generator) {
    request.error = error(Errc::misuse, "a call has one result, and a generator gives many");
    return true;
  }
  if (!request.weight) request.weight = weigh(request.item);
  request.stage = this;
  const TaskContext* const context = current_context();
  request.from = static_cast<WorkerRecord*>(owner_of(context));
  if (request.is_call) {
    auto& call = static_cast<CallRequest&>(request);
    call.caller = &this_fiber();
    if (context != nullptr) call.values = context->values.get();
    if (passes_over_calls_) call.made = recent_time();
    // A call is its handler's work, and more workers may well make more of them at once.
    return enter(request);
  }
  if (enter(request)) return true;
  request.blocks_worker = request.from != nullptr;
  if (request.blocks_worker) request.from->stage().note_blocked(*request.from);
  return false;
}

/// True if the request has finished.
bool StageCore::enter(StageRequest& request) {
  Locked locked(*this);
  if (!is_open()) {
    request.error = why_not_open();
    return true;
  }
  StageCore* const source = request.from != nullptr ? &request.from->stage() : nullptr;
  // An injection into a handler's own stage is the shortest cycle, and needs no search to be seen.
  const bool may_enter =
      backlog_.has_room(request.weight) ||
      (!request.is_call && (source == this || backlog_.take_overflow(source, request.weight)));
  const bool depends = (!may_enter || request.is_call) && source != nullptr;
  // Another supervisor's stage is not remembered, since it may be destroyed before this one.
  if (depends && source->supervisor_ == supervisor_ &&
      std::ranges::find(dependent_stages_, source) == dependent_stages_.end()) {
    dependent_stages_.push_back(source);
    news_.seen |= fact::new_dependent;
  }

  if (!may_enter) {
    request.met_flood = is_flooded_;
    backlog_.wait_for_room(request);
  } else {
    if (!backlog_.accept(request)) return true;
    if (!depends) locked.note_only_an_arrival();
    if (!request.is_call) return true;
    this_fiber().park(request);
  }
  if (depends) dependents_.push_back(request);
  return false;
}

void StageCore::abandon(void* item) noexcept try {
  const std::optional<std::size_t> weight = weigh(item);
  const Locked locked(*this);
  backlog_.push(item, weight);
} catch (...) {  // NOLINT(bugprone-empty-catch)
  // The item's injection has failed for the same reason, and that has been reported.
}

void StageRequest::pause_timeout() noexcept {
  pauses_timeout = from != nullptr && from->stage().timeout_error();
  if (pauses_timeout) from->waits_for_room.begin();
}

void StageRequest::resume_timeout() noexcept {
  if (std::exchange(pauses_timeout, false)) from->waits_for_room.end();
}

// The wait list holds the lock.
void StageRequest::withdrawn() noexcept {
  resume_timeout();
  end_dependence(*this);
  stage->count_fast_path();
  stage->settle(StageCore::By::anybody);
}

InjectRequest::~InjectRequest() {
  if (blocks_worker) from->stage().note_unblocked(*from);
  // The injector would otherwise chase the thread through the queue, and take its lock from it for
  // every few items. The queue is full, so the pause delays nothing.
  if (met_flood) let_next_run_grow(time_for_part_of_a_flood);
}

// The caller waits until it is answered, so its context stays as it is.
void CallersValues::adopt(const CallRequest& call) noexcept {
  change_.emplace(TaskContext{values_of(call.caller->context()), current_context()->owner});
}

void CallRequest::answer(Lock& lock, const Error& closed) noexcept {
  end_dependence(*this);
  if (was_stopped() && !abandoned_) error = closed;
  set_state(State::answered);
  if (cancel_sent_ && !is_last_to_arrive()) return;
  was_stopped() ? caller->wake_to_unwind() : lock.wake(*caller);
}

void CallRequest::cancel(Fiber& /*fiber*/) noexcept {
  // Once the call is answered, another loop may destroy the stage. Relaxed is enough: if that has
  // looked for pins already, taking this one shows the answer.
  const Pin pin(text_owner());
  if (state() == State::answered) return;
  {
    const StageCore::Locked locked(*stage);
    if (state() > State::running) return;
    if (state() < State::running) {
      stage->backlog_.withdraw(*this);
      return caller->abort();
    }
    abandoned_ = true;
    if (!stage->lets_callers_interrupt()) return;
    if (&worker->home() != this_thread.home) {
      cancel_sent_ = true;
      return send(worker->home(), *this_thread.home);
    }
  }
  worker->interrupt();
}

// This is the worker's loop, so it cannot answer the call meanwhile. If it has already, the stage
// may be gone.
void CallRequest::deliver() noexcept {
  if (state() == State::running) worker->interrupt();
}

void CallRequest::acknowledge() noexcept {
  if (is_last_to_arrive()) was_stopped() ? caller->abort() : caller->schedule();
}

// Release and acquire, so that the last sees the outcome, and the first is done with the request.
bool CallRequest::is_last_to_arrive() noexcept {
  return one_has_arrived_.exchange(true, std::memory_order_acq_rel);
}

const void* CallRequest::text_owner() const noexcept {
  return &stage->backlog_.injectors();
}

std::string_view CallRequest::describe() const noexcept {
  return state() == State::answered ? "its turn" : std::string_view(stage->waits_for_answer_);
}

}  // namespace leat::detail
