#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/slot.hpp>
#include <leat/runtime/detail/wait_list.hpp>
#include <leat/runtime/error.hpp>

namespace leat::detail {

struct StageState;
class Worker;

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
  StageState* stage = nullptr;
  /// The worker whose handler made the request, if one did.
  Worker* from = nullptr;
  /// When it began to wait, if that is measured.
  std::optional<TimePoint> since;
  bool is_call = false;
  /// Whether `from` counts as blocked because of it.
  bool blocks_worker = false;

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

/// A call's place in a line of items.
struct PlaceInLine : ListNode {
  /// How many plain items had entered the line before it.
  std::uint64_t position = 0;
  /// The lane of its key, in a stage that has keys.
  void* lane = nullptr;
};

/// A request whose caller waits for the outcome. Its item is moved from only when a worker takes
/// it, so withdrawing it loses nothing.
///
/// As a job it carries a cancellation to the worker's loop, or the end of one back to the caller's.
class CallRequest : public StageRequest, public PlaceInLine, public Job {
 public:
  enum class State : std::uint8_t { waiting_for_room, queued, running, finished, answered };

  explicit CallRequest(void* offered) noexcept : StageRequest(offered) { is_call = true; }
  CallRequest(CallRequest&& other) noexcept : CallRequest(other.item) {}
  CallRequest& operator=(CallRequest&&) = delete;

  /// Atomic only so that it shows without the lock that the stage is done with the call. It
  /// publishes nothing, since the outcome comes with the caller's wake-up, so relaxed is enough.
  std::atomic<State> state{State::waiting_for_room};
  Fiber* caller = nullptr;
  Home* caller_home = nullptr;
  Worker* runner = nullptr;
  /// Written by the worker alone, as are `error` and the result while the call runs.
  bool succeeded = false;
  bool abandoned = false;
  bool cancel_under_way = false;

 protected:
  ~CallRequest() = default;

 private:
  void cancel(Fiber& fiber) noexcept override;
  [[nodiscard]] std::string_view describe() const noexcept override;
  [[nodiscard]] const void* text_owner() const noexcept override;
  void run() noexcept override;
};

template <class Out>
struct CallFor final : CallRequest {
  using CallRequest::CallRequest;
  Slot<Out> result;
};

}  // namespace leat::detail
