#pragma once

#include <utility>

#include <leat/runtime/detail/fallible.hpp>
#include <leat/runtime/detail/launch.hpp>
#include <leat/runtime/result.hpp>

namespace leat {

namespace detail {

template <class Op>
class [[nodiscard]] Attempt : public Operation<Attempt<Op>> {
 public:
  explicit Attempt(std::in_place_t /*tag*/, Op&& operation) : operation_(std::move(operation)) {}

  bool begin() { return operation_.begin(); }

  Result<ValueOf<Op>> value() {
    if (operation_.failed()) return operation_.error();
    return success_of(operation_);
  }

 private:
  Op operation_;
};

}  // namespace detail

/// Awaits `operation`, and gives a `Result` where that would have thrown. For leat's own operations
/// nothing is thrown on the way.
/// Cancellation: as for `operation`. It is not a failure, and cannot be caught.
template <class A>
[[nodiscard]] auto attempt(A&& operation) {
  return detail::Attempt(std::in_place, detail::to_operation(std::forward<A>(operation)));
}

}  // namespace leat
