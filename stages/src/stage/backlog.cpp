#include "stage/backlog.hpp"

#include <exception>

#include <leat/runtime/detail/group.hpp>
#include <leat/runtime/detail/on_exit.hpp>

namespace leat::detail {
namespace {

using CallState = CallRequest::State;

/// Few handlers take this many times their mean, so a call with that much time left will make it.
constexpr int safe_service_times = 10;

/// A caller has more to do once it has its answer, and needs about this part of its time for that.
constexpr int callers_share = 8;

/// Timers are less exact than this, so a call that will be answered within it is on time. That
/// spares a stage which keeps up the search for each call's deadline.
constexpr Duration too_soon_to_be_late = std::chrono::microseconds(100);

/// A run of items that a cycle puts over the capacity stays a small part of that.
constexpr std::size_t capacity_for_each_overflow = 8;
constexpr std::size_t longest_overflow = 64;

}  // namespace

bool is_late(const CallRequest& call, Duration service) noexcept {
  if (!call.made) return false;
  const TimePoint time = recent_time();
  if (time - *call.made + service < too_soon_to_be_late) return false;
  const TimePoint deadline = nearest_deadline(*call.caller);
  if (deadline == TimePoint::max()) return false;
  const Duration allowed = deadline - *call.made;
  const Duration left = deadline - time;
  // Where the work takes most of the time allowed, half of that is too little.
  if (left < service + (service / 2)) return true;
  if (left > allowed / 2) return false;
  return service == Duration::zero() || left / safe_service_times < service ||
         left < allowed / callers_share;
}

Backlog::Backlog(Lock& lock, Queue& fifo, const StageOptions& options, const std::string& title)
    : lock_(lock),
      queue_(&fifo),
      capacity_(options.capacity),
      max_bytes_(options.max_bytes),
      sheds_(options.shed_after != Duration::max()),
      waits_for_room_("room in " + title),
      closed_error_(Errc::closed, title + ": it has stopped") {
  if (sheds_) {
    overloaded_error_ = Error(Errc::overloaded, title + ": the item waited longer than shed_after");
  }
}

void Backlog::use_keys(std::unique_ptr<Queue> keyed) noexcept {
  keyed_ = std::move(keyed);
  queue_ = keyed_.get();
}

std::optional<TimePoint> Backlog::oldest() noexcept {
  const std::optional<TimePoint> item = queue_->oldest();
  if (calls_.empty()) return item;
  return std::min(*oldest_call().since, item.value_or(TimePoint::max()));
}

void Backlog::allow_overflow(const StageCore& source) noexcept {
  overflow_source_ = &source;
  overflow_left_ = std::min(capacity_ / capacity_for_each_overflow, longest_overflow);
}

bool Backlog::take_overflow(const StageCore* source, std::optional<std::size_t> weight) noexcept {
  if (overflow_left_ == 0 || source != overflow_source_ || !has_bytes_for(weight)) return false;
  --overflow_left_;
  return true;
}

std::size_t Backlog::excess() const noexcept {
  const std::size_t size = used();
  const std::size_t mean_weight = std::max<std::size_t>(bytes() / (size + 1), 1);
  return std::max(size - std::min(size, capacity_),
                  (bytes() - std::min(bytes(), max_bytes_)) / mean_weight);
}

std::optional<TimePoint> Backlog::stamp() noexcept {
  if (sheds_) return now();
  if (stride_ == 0 || accepted_ < next_stamp_) return std::nullopt;
  next_stamp_ = accepted_ + stride_;
  return now();
}

void Backlog::push(void* item, std::optional<std::size_t> weight) {
  queue_->push(item, stamp(), weight);
  ++accepted_;
  arrival_ = true;
}

bool Backlog::accept(StageRequest& request) noexcept try {
  if (!request.since) request.since = stamp();
  if (request.is_call) {
    auto& call = static_cast<CallRequest&>(request);
    queue_->push(call);
    calls_.push_back(call);
    call.set_state(CallState::queued);
  } else {
    queue_->push(request.item, request.since, request.weight);
  }
  ++accepted_;
  arrival_ = true;
  return true;
} catch (...) {
  request.error = Error(std::current_exception());
  return false;
}

void Backlog::wait_for_room(StageRequest& request) noexcept {
  // Waiting for room is waiting too, as far as shedding goes.
  if (sheds_) request.since = now();
  request.pause_timeout();
  injectors_.park(request);
  arrival_ = true;
}

void Backlog::admit(StageRequest& request, Urgency urgency) noexcept {
  Fiber& fiber = request.fiber();
  request.resume_timeout();
  injectors_.remove(request);
  if (accept(request) && request.is_call) return;
  end_dependence(request);
  if (request.is_call) return static_cast<CallRequest&>(request).answer(lock_, closed_error_);
  wake(lock_, fiber, urgency);
}

void Backlog::admit_while_there_is_room(Urgency urgency) noexcept {
  while (!injectors_.empty() && fits(first_injector().weight)) admit(injectors_.front(), urgency);
}

// Under overload, first in, first out would give each call to a worker just as its time runs out.
void Backlog::pass_over_late_calls(Duration service) noexcept {
  if (calls_.empty()) return;
  while (CallRequest* call = queue_->first_call()) {
    if (!is_late(*call, service)) return;
    queue_->pass_over_first_call();
    admit_while_there_is_room();
  }
}

void Backlog::take(Inputs& inputs, Portion& most) {
  const OnExit even_if_a_move_throws([&inputs] {
    for (const Inputs::Call& call : inputs.calls) static_cast<Waiter*>(call.request)->unlink();
  });
  queue_->take(inputs, most);
}

void Backlog::withdraw(CallRequest& call) noexcept {
  end_dependence(call);
  call.resume_timeout();
  if (call.state() == CallState::waiting_for_room) return injectors_.remove(call);
  ++dropped_;
  if (call.state() == CallState::postponed) return retries_.withdraw(call);
  queue_->withdraw(call);
  static_cast<Waiter&>(call).unlink();
}

void Backlog::fail(CallRequest& call, const Error& error) noexcept {
  withdraw(call);
  call.error = error;
  call.answer(lock_, closed_error_);
}

void Backlog::shed_calls(TimePoint time) noexcept {
  while (!calls_.empty() && *oldest_call().since <= time) fail(oldest_call(), overloaded_error_);
}

std::size_t Backlog::evict(Worker& carrier, std::optional<TimePoint> time) noexcept {
  if (!time && retries_.evict_one(carrier)) {
    ++dropped_;
    return 1;
  }
  const std::size_t before = counts().size;
  queue_->evict(carrier.inputs, time);
  const std::size_t count = before - counts().size;
  dropped_ += count;
  return count;
}

void Backlog::close() noexcept {
  while (!injectors_.empty()) {
    StageRequest& request = injectors_.front();
    if (request.is_call) {
      fail(static_cast<CallRequest&>(request), closed_error_);
    } else {
      request.error = closed_error_;
      end_dependence(request);
      request.resume_timeout();
      injectors_.wake(request);
    }
  }
  while (!calls_.empty()) fail(oldest_call(), closed_error_);
  while (CallRequest* const call = retries_.any_call()) fail(*call, closed_error_);
}

}  // namespace leat::detail
