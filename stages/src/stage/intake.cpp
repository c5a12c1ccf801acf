#include "stage/intake.hpp"

#include <algorithm>
#include <exception>

#include "stage/calls.hpp"
#include "stage/dispatch.hpp"
#include "stage/settle.hpp"

namespace leat::detail {
namespace {

bool has_room(const StageState& stage) noexcept {
  return stage.room(stage.backlog->counts()) > 0;
}

bool is_open(const StageState& stage) noexcept {
  return stage.supervision != nullptr && !stage.closed;
}

Error why_not_open(const StageState& stage) {
  if (stage.closed) return stage.closed_error;
  return stage.error(Errc::misuse,
                     "it belongs to no supervisor, so nothing would handle its items: give it to "
                     "a leat::Supervisor");
}

/// The time for the next item to carry, if it needs one.
std::optional<TimePoint> stamp(StageState& stage) noexcept {
  if (stage.sheds()) return now();
  const std::uint64_t accepted = stage.accepted(stage.backlog->counts());
  // Before the stage runs, the clock here might not be the one that it will run on.
  if (accepted < stage.next_sample || !stage.running) return std::nullopt;
  stage.next_sample = accepted + stage.meter.stride();
  return now();
}

// The classic rule judges a clog as the item arrives, so it counts even if it has cleared by the
// supervisor's next turn.
void note_arrival(StageState& stage) noexcept {
  if (stage.options.tuning != Tuning::classic) return;
  const Demand demand(stage);
  if (!demand.exceeds_workers()) return;
  Notices& notices = stage.notices;
  notices.clog_since_scan = true;
  notices.workers_for_clog =
      std::max(notices.workers_for_clog, stage.crew.staying() + demand.workers_wanted);
}

/// False, with the request failed, if `key_by` or the item's move throws.
bool accept(StageState& stage, StageRequest& request) noexcept {
  if (!request.since) request.since = stamp(stage);
  try {
    if (request.is_call) {
      queue_call(stage, static_cast<CallRequest&>(request));
    } else {
      stage.backlog->push(request.item, request.since);
    }
    return true;
  } catch (...) {
    request.error = Error(std::current_exception());
    return false;
  }
}

void begin_dependence(StageState& stage, StageRequest& request) noexcept {
  if (request.from == nullptr || request.from->stage.supervision != stage.supervision) return;
  stage.dependents.push_back(request);
  StageState* const source = &request.from->stage;
  if (std::find(stage.sources.begin(), stage.sources.end(), source) != stage.sources.end()) return;
  stage.sources.push_back(source);
  stage.notices.new_source = true;
}

/// The shortest cycle, which is known without the supervisor's search: see supervisor/cycles.hpp.
bool is_own_injection(const StageState& stage, const StageRequest& request) noexcept {
  if (request.is_call) return false;
  const Worker* const worker = Worker::current();
  return worker != nullptr && &worker->stage == &stage;
}

/// For `begin_dependence`, which comes too late to fail.
bool make_room_for_source(StageState& stage, StageRequest& request) noexcept try {
  auto& sources = stage.sources;
  if (sources.size() == sources.capacity()) sources.reserve(2 * sources.size() + 1);
  return true;
} catch (const std::bad_alloc&) {
  request.error = Error(std::current_exception());
  return false;
}

/// True if the request has finished.
bool start_locked(StageState& stage, StageRequest& request) {
  if (!is_open(stage)) {
    request.error = why_not_open(stage);
    return true;
  }
  if (!make_room_for_source(stage, request)) return true;
  bool finished = false;
  if (has_room(stage) || is_own_injection(stage, request)) {
    if (!accept(stage, request)) return true;
    finished = !request.is_call;
    if (request.is_call) this_fiber().park(request);
  } else {
    // Waiting for room is waiting too, as far as shedding goes.
    if (stage.sheds()) request.since = now();
    stage.injectors.park(request);
  }
  if (!finished) {
    request.from = Worker::current();
    begin_dependence(stage, request);
  }
  note_arrival(stage);
  settle(stage);
  return finished;
}

Port::Offer offer_locked(StageState& stage, void* item) {
  if (!is_open(stage)) return Port::Offer::refused;
  if (!has_room(stage)) return Port::Offer::full;
  stage.backlog->push(item, stamp(stage));
  note_arrival(stage);
  settle(stage);
  return Port::Offer::accepted;
}

}  // namespace

void admit_injectors(StageState& stage) noexcept {
  while (!stage.injectors.empty() && has_room(stage)) admit(stage, stage.injectors.front());
}

void admit(StageState& stage, StageRequest& request) noexcept {
  Fiber& fiber = request.fiber();
  stage.injectors.remove(request);
  if (accept(stage, request)) {
    note_arrival(stage);
    if (request.is_call) return;
  } else if (request.is_call) {
    return answer(stage, static_cast<CallRequest&>(request));
  }
  end_dependence(request);
  stage.port.lock.wake(fiber);
}

void turn_away(StageState& stage, StageRequest& request, const Error& error) noexcept {
  request.error = error;
  if (request.is_call) {
    stage.injectors.remove(request);
    answer(stage, static_cast<CallRequest&>(request));
  } else {
    end_dependence(request);
    stage.injectors.wake(request);
  }
}

void end_dependence(StageRequest& request) noexcept {
  Dependence& dependence = request;
  if (dependence.linked()) dependence.unlink();
}

void StageRequest::withdrawn() noexcept {
  end_dependence(*this);
  settle(*stage);
}

InjectRequest::~InjectRequest() {
  if (blocks_worker) note_unblocked(*from);
}

Port::Offer Port::offer(void* item) {
  const Guard guard(lock);
  return offer_locked(*state_, item);
}

bool Port::try_inject(void* item) {
  const Guard guard(lock);
  const Offer offer = offer_locked(*state_, item);
  if (offer == Offer::refused) why_not_open(*state_).raise();
  if (offer == Offer::full) {
    ++state_->totals.refused;
    settle(*state_);
  }
  return offer == Offer::accepted;
}

bool Port::start(StageRequest& request) {
  request.stage = state_.get();
  if (request.is_call) {
    auto& call = static_cast<CallRequest&>(request);
    call.caller = &this_fiber();
    call.caller_home = this_thread.home;
  }
  {
    const Guard guard(lock);
    if (start_locked(*state_, request)) return true;
  }
  // A call is its handler's work, and more workers may well make more of them at once.
  if (request.from != nullptr && !request.is_call) {
    request.blocks_worker = true;
    note_blocked(*request.from);
  }
  return false;
}

}  // namespace leat::detail
