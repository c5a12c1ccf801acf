#pragma once

#include <type_traits>
#include <utility>

#include <leat/runtime/detail/borrowing.hpp>
#include <leat/runtime/result.hpp>
#include <leat/runtime/task.hpp>

namespace leat::detail {

/// Makes an operation of a library coroutine that returns its failure instead of throwing it.
/// Awaiting throws the failure as usual, and under `attempt` nothing is thrown at all.
template <class T = void>
class [[nodiscard("write co_await")]] Fallible : public Operation<Fallible<T>> {
 public:
  Fallible() = default;
  explicit Fallible(Task<Result<T>>&& task) : call_(std::move(task)) {}

  /// For one that was made without a task.
  void hold(Task<Result<T>>&& task) { call_.hold(std::move(task)); }

  bool begin() noexcept { return call_.begin(); }
  [[nodiscard]] bool failed() const noexcept { return call_.failed() || !call_.result.get(); }
  Error error() noexcept { return call_.failed() ? call_.error() : call_.result.get().failure(); }
  T value() { return *std::move(call_.result.get()); }

 private:
  Call<Result<T>> call_;
};

template <class T>
Fallible(Task<Result<T>>&&) -> Fallible<T>;

/// The operation of a coroutine that has taken over `Operands`.
template <class... Operands, class T>
auto fallible_of(Task<Result<T>>&& task) {
  return MadeOf<Fallible<T>, Operands...>(std::move(task));
}

/// The result of an operation that finished and did not fail.
template <class Op>
Result<ValueOf<Op>> success_of(Op& operation) {
  if constexpr (std::is_void_v<ValueOf<Op>>) {
    operation.value();
    return {};
  } else {
    return operation.value();
  }
}

}  // namespace leat::detail
