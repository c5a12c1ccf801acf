#pragma once

// The operations that put an item into a stage. `Held` is a reference to the caller's item, or a
// copy of it.

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/maybe.hpp>
#include <leat/runtime/detail/operation.hpp>
#include <leat/stages/detail/any_stage.hpp>

namespace leat::detail {

template <class Held>
class [[nodiscard("write co_await")]] Inject final : public Operation<Inject<Held>> {
 public:
  static constexpr bool borrows_item = std::is_reference_v<Held>;

  Inject(AnyStage& stage, Held&& held) : stage_(stage), held_(std::forward<Held>(held)) {}
  /// Operations move only before they start.
  Inject(Inject&& other) noexcept(std::is_nothrow_move_constructible_v<Held>)
      : stage_(other.stage_), held_(std::forward<Held>(other.held_)) {}

  [[gnu::always_inline]] bool start() {
    if (stage_.push_fast(held_)) [[likely]] {
      return true;
    }
    return start_request();
  }

  [[nodiscard]] bool failed() const noexcept {
    if (!request_) [[likely]] {
      return false;
    }
    return static_cast<bool>(request_->error);
  }
  Error error() noexcept { return request_->error; }

 private:
  [[gnu::noinline]] bool start_request() {
    return stage_.start(request_.emplace(std::addressof(held_)));
  }

  AnyStage& stage_;
  Held held_;
  Maybe<InjectRequest, Presence::rare> request_;
};

template <class Held, class Out>
class [[nodiscard("write co_await")]] CallStage final : public Operation<CallStage<Held, Out>> {
 public:
  static constexpr bool borrows_item = std::is_reference_v<Held>;

  CallStage(AnyStage& stage, Held&& held) : stage_(stage), held_(std::forward<Held>(held)) {}
  /// Operations move only before they start.
  CallStage(CallStage&& other) noexcept(std::is_nothrow_move_constructible_v<Held>)
      : stage_(other.stage_), held_(std::forward<Held>(other.held_)) {}

  bool start() { return stage_.start(request_.emplace(std::addressof(held_))); }

  [[nodiscard]] bool failed() const noexcept { return static_cast<bool>(request_->error); }
  Error error() noexcept { return request_->error; }
  Out value() { return request_->result.take(); }

 private:
  AnyStage& stage_;
  Held held_;
  /// It is large, and a timeout around the call would build it again with each move.
  std::optional<CallFor<Out>> request_;
};

}  // namespace leat::detail
