#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/remote_cancel.hpp>
#include <leat/runtime/detail/slot.hpp>
#include <leat/runtime/detail/task_context.hpp>
#include <leat/runtime/detail/wait_list.hpp>
#include <leat/runtime/error.hpp>

namespace leat::detail {

class StageCore;
class WorkerRecord;

/// Links a request among those that workers have made of one stage, for finding cycles.
struct Dependence : ListNode {};

/// An item that is offered to a stage. It stays the caller's until the stage moves from it.
/// While the request waits, the stage's lock guards its members.
class StageRequest : public Waiter, public Dependence {
 public:
  explicit StageRequest(void* offered) noexcept : item(offered) {}
  /// Operations move only before they start.
  StageRequest(StageRequest&& other) noexcept : Waiter(std::move(other)), item(other.item) {}
  StageRequest& operator=(StageRequest&&) = delete;

  void* item;
  Error error;
  StageCore* stage = nullptr;
  /// The worker whose handler made the request, if one did.
  WorkerRecord* from = nullptr;
  /// When it began to wait, if that is measured.
  std::optional<TimePoint> since;
  /// The weight of the item, once a stage that weighs its items has done so.
  std::optional<std::size_t> weight;
  bool is_call = false;
  /// Whether `from` counts as blocked because of it.
  bool blocks_worker = false;
  /// Whether it has waited for room in a flooded stage. See `Decision::is_flooded`.
  bool met_flood = false;
  /// Whether the `timeout` of `from` stands still because of it.
  bool pauses_timeout = false;

  /// For a request that `from` made, while it waits for room.
  void pause_timeout() noexcept;
  void resume_timeout() noexcept;

 protected:
  ~StageRequest() = default;

 private:
  void withdrawn() noexcept override;
};

/// A request that has finished once its item is accepted.
class InjectRequest final : public StageRequest {
 public:
  using StageRequest::StageRequest;
  InjectRequest(InjectRequest&&) = default;
  ~InjectRequest();
};

/// A place in a stage's queue. What its fields mean is up to the queue.
struct QueueEntry : ListNode {
  std::uint64_t position = 0;
  void* key = nullptr;
};

/// A request whose caller waits for the outcome. Its item is moved from only when a worker takes
/// it, so withdrawing it loses nothing.
class CallRequest : public StageRequest, public QueueEntry, RemoteCancel {
 public:
  enum class State : std::uint8_t {
    waiting_for_room,
    queued,
    passed_over,  ///< Others overtake it, because it has used up too much of its time.
    postponed,    ///< Its item waits to be tried again.
    running,
    answered,
  };

  explicit CallRequest(void* offered) noexcept : StageRequest(offered) { is_call = true; }
  CallRequest(CallRequest&& other) noexcept : CallRequest(other.item) {}
  CallRequest& operator=(CallRequest&&) = delete;

  // It is atomic only to show, without the lock, that the stage is done with the call. It publishes
  // nothing, since the outcome comes with the caller's wake-up, so relaxed is enough.
  [[nodiscard]] State state() const noexcept { return state_.load(std::memory_order_relaxed); }
  void set_state(State state) noexcept { state_.store(state, std::memory_order_relaxed); }

  /// Resumes the caller with what the call holds, or with `closed` if its handler was stopped.
  /// `lock` is the stage's, and is held.
  void answer(Lock& lock, const Error& closed) noexcept;
  [[nodiscard]] bool is_abandoned() const noexcept { return abandoned_; }

  Fiber* caller = nullptr;
  WorkerRecord* worker = nullptr;
  /// The caller's task-local values, for comparing. It is slow to get to them through its fiber.
  const Binding* values = nullptr;
  /// About when it was made, if it may be passed over.
  std::optional<TimePoint> made;
  /// Written by the worker alone, as are `error` and the result while the call runs.
  bool succeeded = false;
  bool is_postponed = false;
  /// An item that waited to be tried again, which must not be destroyed under the lock.
  std::shared_ptr<void> withdrawn_item;

 protected:
  ~CallRequest() = default;

 private:
  void cancel(Fiber& fiber) noexcept override;
  [[nodiscard]] std::string_view describe() const noexcept override;
  [[nodiscard]] const void* text_owner() const noexcept override;
  void deliver() noexcept override;
  void acknowledge() noexcept override;
  [[nodiscard]] bool was_stopped() const noexcept { return !succeeded && !error; }
  bool is_last_to_arrive() noexcept;

  std::atomic<State> state_{State::waiting_for_room};
  bool abandoned_ = false;
  /// Set if a cancellation has gone to the worker's loop. The caller then waits both for that to
  /// come back and for the answer.
  bool cancel_sent_ = false;
  std::atomic<bool> one_has_arrived_{false};
};

/// Gives a worker the task-local values of a caller, if there is one, for its own lifetime.
class [[nodiscard]] CallersValues {
 public:
  explicit CallersValues(const CallRequest* call) noexcept {
    if (call != nullptr && call->values != current_context()->values.get()) adopt(*call);
  }

 private:
  void adopt(const CallRequest& call) noexcept;

  std::optional<ContextChange> change_;
};

template <class Out>
struct CallFor final : CallRequest {
  using CallRequest::CallRequest;
  Slot<Out> result;
};

}  // namespace leat::detail
