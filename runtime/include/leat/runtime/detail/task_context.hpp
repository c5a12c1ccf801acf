#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/fiber.hpp>

namespace leat::detail {

/// One task-local value, in a list that has each variable once. It never changes, so tasks on any
/// thread share it.
struct Binding {
  const void* variable;
  std::shared_ptr<const void> value;
  std::shared_ptr<const Binding> rest;
};

using Bindings = std::shared_ptr<const Binding>;

/// Whose work a task does, such as a stage's worker.
struct TaskOwner {
  /// Such as "stage 'parse'", for diagnostics.
  std::string_view name;
  /// Where `note_overload` goes, if anywhere. It may be called from any thread.
  void (*on_overload)(TaskOwner&, std::optional<Duration>) noexcept = nullptr;
};

/// What a task inherits. Whoever sets one up outlives the tasks under it, so those only point to
/// it, and a task that inherits nothing points to none.
///
/// A task that is spawned into an outer scope is the exception, and gets a context of its own. That
/// has the values of the task that spawned it, but the owner of the scope, as only that owner is
/// sure to outlive it.
struct TaskContext {
  Bindings values;
  TaskOwner* owner = nullptr;
};

/// The context of the task that waits for this `blocking` function, or null.
const TaskContext* inherited_context() noexcept;

/// The context of the running task, or else the inherited one. Null if it has none.
inline const TaskContext* current_context() noexcept {
  return this_thread.fiber != nullptr ? this_fiber().context() : inherited_context();
}

inline Bindings values_of(const TaskContext* context) noexcept {
  return context != nullptr ? context->values : nullptr;
}

inline TaskOwner* owner_of(const TaskContext* context) noexcept {
  return context != nullptr ? context->owner : nullptr;
}

/// The running task's value of `variable`, or null.
const void* find_value(const void* variable) noexcept;

/// The running task's context, with `variable` bound to `value`.
TaskContext context_with(const void* variable, std::shared_ptr<const void> value);

/// Gives the running task, or `blocking` function, another context for its own lifetime.
class [[nodiscard]] ContextChange {
 public:
  explicit ContextChange(TaskContext context) noexcept;
  /// Keeps the values.
  explicit ContextChange(TaskOwner& owner) noexcept
      : ContextChange(TaskContext{values_of(current_context()), &owner}) {}
  ContextChange(const ContextChange&) = delete;
  ContextChange& operator=(const ContextChange&) = delete;
  ~ContextChange() { current_ = before_; }

 private:
  TaskContext context_;
  const FiberEnvironment*& current_;
  const FiberEnvironment* before_;
  FiberEnvironment environment_;
};

}  // namespace leat::detail
