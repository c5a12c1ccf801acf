#pragma once

// What a scope has besides its group: the objects that it has made, and a body that may wait for
// the other tasks.

#include <atomic>
#include <optional>
#include <string_view>

#include <leat/runtime/detail/group.hpp>

namespace leat::detail {

/// An object that a scope owns.
class Owned {
 public:
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  virtual ~Owned() = default;

 private:
  friend class ScopeState;
  Owned* made_before_ = nullptr;
};

template <class T>
struct OwnedValue final : Owned {
  // Not a plain member, so that a literal converts as quietly as it does for `std::make_unique`.
  std::optional<T> value;
};

class ScopeState;

/// The operation of waiting, in a scope's body, for the scope's tasks.
class [[nodiscard("write co_await")]] JoinTasks final : public Operation<JoinTasks>, Wait {
 public:
  explicit JoinTasks(ScopeState& scope) noexcept : scope_(scope) {}

  bool start() noexcept;
  [[nodiscard]] bool failed() const noexcept { return refused_; }
  static Error error() noexcept;

 private:
  friend ScopeState;

  void cancel(Fiber& fiber) noexcept override;
  [[nodiscard]] std::string_view describe() const noexcept override;

  ScopeState& scope_;
  Fiber* fiber_ = nullptr;
  JoinTasks* next_ = nullptr;
  bool refused_ = false;
};

/// Only for the scope's loop, apart from `own`, `cancel` and the accessors.
class ScopeState {
 public:
  ScopeState(Group& group, Fiber& body) noexcept : group_(group), body_(body) {}

  [[nodiscard]] Group& group() const noexcept { return group_; }
  [[nodiscard]] Home& home() const noexcept { return *group_.environment().home; }
  [[nodiscard]] bool is_here() const noexcept { return &home() == this_thread.home; }

  /// Whether the caller is a task on the scope's loop, with nothing of its own to pass on.
  [[nodiscard]] bool is_callers_own() const noexcept {
    if (this_thread.fiber == nullptr) return false;
    const FiberEnvironment* const callers = this_fiber().environment();
    const FiberEnvironment* const scopes = &group_.environment();
    if (callers == scopes) [[likely]] {
      return true;
    }
    return callers->home == scopes->home && callers->context == scopes->context;
  }

  /// The caller's loop if that is of the same runtime, and otherwise the scope's.
  [[nodiscard]] Home& nearest_loop() const noexcept;

  void cancel();

  /// Takes over an object that was made with `new`.
  void own(Owned& object) noexcept;
  [[nodiscard]] bool owns_any() const noexcept {
    return owned_.load(std::memory_order_relaxed) != nullptr;
  }
  /// Newest first, since a later object may refer to an earlier one.
  void destroy_owned() noexcept;

  /// Keeps the body's outermost frame, and so its locals, while there are other tasks.
  bool holds_back(Fiber& member) noexcept;
  /// For when only the body is left.
  void release_body() noexcept;

 private:
  friend JoinTasks;

  [[nodiscard]] bool is_in_body(const Fiber& fiber) const noexcept;

  Group& group_;
  Fiber& body_;
  std::atomic<Owned*> owned_{nullptr};
  /// There may be several, in branches of the body.
  JoinTasks* joins_ = nullptr;
};

}  // namespace leat::detail
