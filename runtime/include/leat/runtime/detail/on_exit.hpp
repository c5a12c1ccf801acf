#pragma once

#include <utility>

namespace leat::detail {

/// Calls a function when its block is left: by a return, an exception or, in a task, cancellation.
/// The function must not throw.
///
///     reading_ = true;
///     const OnExit done([this] { reading_ = false; });
template <class Function>
class [[nodiscard]] OnExit {
 public:
  explicit OnExit(Function function) noexcept : function_(std::move(function)) {}
  OnExit(const OnExit&) = delete;
  OnExit& operator=(const OnExit&) = delete;
  ~OnExit() { function_(); }

 private:
  Function function_;
};

}  // namespace leat::detail
