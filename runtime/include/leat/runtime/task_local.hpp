#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/bound.hpp>
#include <leat/runtime/detail/task_context.hpp>

namespace leat {

/// A variable that has a value for one task and all that it starts, such as a request's id. It is
/// usually a global, and must outlive the tasks that have a value for it.
///
/// A value passes to spawned tasks, which keep it alive, to the operands of `timeout` and `when_*`,
/// to generators that the task reads, to other loops, into `blocking`, and through `Stage::call` to
/// a handler that has no batch. It does not pass through `Stage::inject` or a channel.
template <class T>
class TaskLocal {
  static_assert(
      std::is_object_v<T>,
      "a task-local variable holds a value: write leat::TaskLocal<T*> to share an object");

 public:
  constexpr TaskLocal() noexcept = default;
  TaskLocal(const TaskLocal&) = delete;
  TaskLocal& operator=(const TaskLocal&) = delete;
  ~TaskLocal() = default;

  /// Runs `fn(args...)` with `value`, which hides any outer one, and gives its result. The
  /// arguments are kept as `Scope::spawn` keeps them.
  /// Cancellation: as for the task that `fn` gives.
  template <class F, class... Args>
  auto with(T value, F&& fn, Args&&... args) const [[clang::lifetimebound]] {
    return run(std::make_shared<const T>(std::move(value)),
               detail::bind(std::forward<F>(fn), std::forward<Args>(args)...));
  }

  /// The running task's value, or null if it has none. It is safe in any function on any thread.
  /// The value is const, since tasks on several loops may share it. The search takes a step for
  /// each variable that has a value in this task.
  [[nodiscard]] const T* get() const noexcept {
    return static_cast<const T*>(detail::find_value(this));
  }

 private:
  template <class B>
  Task<typename B::Value> run(std::shared_ptr<const T> value, B bound) const {
    const detail::ContextChange change(detail::context_with(this, std::move(value)));
    co_return co_await bound.task();
  }
};

}  // namespace leat
