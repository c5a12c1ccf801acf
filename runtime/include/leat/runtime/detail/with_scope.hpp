#pragma once

// `with_scope` is a fork with one branch, the body, whose group the spawned tasks join. It needs no
// coroutine of its own, since recursive work opens a scope at every level.

#include <type_traits>
#include <utility>

#include <leat/runtime/detail/bound.hpp>
#include <leat/runtime/detail/fork.hpp>
#include <leat/runtime/detail/launch.hpp>
#include <leat/runtime/detail/maybe.hpp>
#include <leat/runtime/detail/scope_state.hpp>
#include <leat/runtime/detail/unstarted_queue.hpp>

namespace leat::detail {

/// The call of a scope's body. `S` is `Scope`, which is not complete here.
template <class Body, class S, class T = typename Bound<Body, S&>::Value>
class BodyCall : public Call<T> {
 public:
  [[gnu::always_inline]] bool begin(Body& body, S& scope) noexcept {
    const BodyInScope source{body, scope};
    return !make_task(source, *this) || Call<T>::begin();
  }

 private:
  struct BodyInScope {
    // A body that gives a task gets no frame around it, so that its own is the one held back.
    Task<T> task() const {
      if constexpr (is_task<std::invoke_result_t<Body&, S&>> && !std::is_member_pointer_v<Body>) {
        return body(scope);
      } else {
        return call_in_task<T>(body, scope);
      }
    }

    Body& body;
    S& scope;
  };
};

template <class Body, class S>
class ScopeFork final : public Fork<BodyCall<Body, S>> {
 public:
  ScopeFork() noexcept : Fork<BodyCall<Body, S>>({.scope = true}, {}) {}

  [[gnu::always_inline]] bool begin(Maybe<Body>& body) noexcept {
    if constexpr (body_needs_destroying) body_ = &body;
    this->open();
    this->branch().start(*this, *body, scope_);
    UnstartedQueue::start_members_of(*this);
    // Otherwise the addresses of several members would each take a register across those calls.
    return in_register(*this).join_scope();
  }

 private:
  static constexpr bool body_needs_destroying = !std::is_trivially_destructible_v<Body>;

  [[gnu::always_inline]] bool join_scope() noexcept {
    this_thread.fiber = &this->parent();
    if (this->awaits_unlisted() || !this->all_went_well()) [[unlikely]] {
      return this->join();
    }
    this->parent().unpark();
    if (leaves_something()) [[unlikely]] {
      destroy_body_and_owned();
    }
    return true;
  }

  bool holds_back(Fiber& member) noexcept override { return scope_.state_.holds_back(member); }
  void on_one_left() noexcept override { scope_.state_.release_body(); }

  // This operation may be the operand of one that lasts much longer, so nothing is left to it.
  void on_joined() noexcept override {
    if (!leaves_something()) return;
    if (!this->error() && !this->cut_short()) return destroy_body_and_owned();
    const Teardown teardown(this->teardown_reason());
    destroy_body_and_owned();
  }

  [[nodiscard]] bool leaves_something() const noexcept {
    return body_needs_destroying || scope_.state_.owns_any();
  }

  void destroy_body_and_owned() noexcept {
    scope_.state_.destroy_owned();
    if constexpr (body_needs_destroying) body_->reset();
  }

  Maybe<Body>* body_;
  S scope_{*this, this->branch()};
};

template <class Body, class S>
class [[nodiscard("write co_await")]] WithScope : public Operation<WithScope<Body, S>> {
  using T = typename Bound<Body, S&>::Value;

 public:
  template <class Given>
  WithScope(std::in_place_t /*tag*/, Given&& body)
      : body_(std::in_place, std::forward<Given>(body)) {}
  /// Operations move only before they start.
  WithScope(WithScope&& other) noexcept(std::is_nothrow_move_constructible_v<Body>)
      : body_(std::in_place, std::move(*other.body_)) {}
  WithScope& operator=(WithScope&&) = delete;
  ~WithScope() = default;

  [[gnu::always_inline]] bool begin() noexcept { return fork_.emplace().begin(body_); }

  [[nodiscard]] bool failed() noexcept {
    return fork_->error() || (!std::is_void_v<T> && !fork_->branch().succeeded());
  }

  Error error() noexcept {
    if (fork_->error()) return fork_->error();
    return {Errc::cancelled, "with_scope: the body was stopped before it had a result"};
  }

  T value() { return fork_->branch().operation().value(); }

 private:
  Maybe<Body> body_;
  Maybe<ScopeFork<Body, S>> fork_;
};

}  // namespace leat::detail
