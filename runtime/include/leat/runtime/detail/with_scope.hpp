#pragma once

// `with_scope` is a fork with one branch, the body, whose group the spawned tasks join. It needs no
// coroutine of its own, since recursive work opens a scope at every level.

#include <optional>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/fork.hpp>
#include <leat/runtime/detail/launch.hpp>
#include <leat/runtime/detail/scope_state.hpp>

namespace leat::detail {

/// The call of a body, in the shape of a `Bound`. `S` is `Scope`, which is not complete here.
template <class Body, class S>
struct BodyCall {
  using Value = typename Bound<Body, S&>::Value;

  // A body that gives a task gets no frame around it, so that its own is the one that is held back.
  Task<Value> task() {
    if constexpr (is_task<std::invoke_result_t<Body&, S&>> && !std::is_member_pointer_v<Body>) {
      return (*body)(*scope);
    } else {
      return call_in_task<Value>(*body, *scope);
    }
  }

  Body* body;
  S* scope;
};

template <class Body, class S>
class ScopeFork final : public Fork<Launch<BodyCall<Body, S>>> {
  using Work = Launch<BodyCall<Body, S>>;

 public:
  explicit ScopeFork(std::optional<Body>& body) noexcept
      : Fork<Work>({.scope = true}, Work({std::addressof(*body), &scope_})), body_(body) {}

 private:
  bool holds_back(Fiber& member) noexcept override { return scope_.state_.holds_back(member); }
  void on_one_left() noexcept override { scope_.state_.release_body(); }

  // This operation may be the operand of one that lasts much longer, so nothing is left to it.
  void on_joined() noexcept override {
    if (std::is_trivially_destructible_v<Body> && !scope_.state_.owns_any()) return;
    if (!this->error() && !this->cut_short()) return destroy_body_and_owned();
    const Teardown teardown(this->teardown_reason());
    destroy_body_and_owned();
  }

  void destroy_body_and_owned() noexcept {
    scope_.state_.destroy_owned();
    body_.reset();
  }

  std::optional<Body>& body_;
  S scope_{*this, this->branch()};
};

template <class Body, class S>
class [[nodiscard("write co_await")]] WithScope : public Operation<WithScope<Body, S>> {
  using T = typename BodyCall<Body, S>::Value;

 public:
  template <class Given>
  WithScope(std::in_place_t /*tag*/, Given&& body)
      : body_(std::in_place, std::forward<Given>(body)) {}
  /// Operations move only before they start.
  WithScope(WithScope&& other) noexcept(std::is_nothrow_move_constructible_v<Body>)
      : body_(std::move(other.body_)) {}
  WithScope& operator=(WithScope&&) = delete;
  ~WithScope() = default;

  [[gnu::always_inline]] bool begin() noexcept { return fork_.emplace(body_).begin(); }

  [[nodiscard]] bool failed() noexcept {
    return fork_->error() || (!std::is_void_v<T> && !fork_->branch().succeeded());
  }

  Error error() noexcept {
    if (fork_->error()) return fork_->error();
    return {Errc::cancelled, "with_scope: the body was stopped before it had a result"};
  }

  T value() { return fork_->branch().operation().value(); }

 private:
  std::optional<Body> body_;
  std::optional<ScopeFork<Body, S>> fork_;
};

}  // namespace leat::detail
