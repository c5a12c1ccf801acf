#pragma once

#include <exception>
#include <utility>

#include <leat/runtime/detail/fallible.hpp>
#include <leat/runtime/detail/launch.hpp>
#include <leat/runtime/result.hpp>

namespace leat {

namespace detail {

template <class Op>
class [[nodiscard("write co_await")]] Attempt : public Operation<Attempt<Op>> {
 public:
  explicit Attempt(std::in_place_t /*tag*/, Op&& operation) : operation_(std::move(operation)) {}

  bool begin() noexcept {
    try {
      return operation_.begin();
    } catch (...) {
      // Starting can run the user's code, such as an item's move.
      thrown_ = std::current_exception();
      return true;
    }
  }

  Result<ValueOf<Op>> value() {
    if (thrown_) return Error(thrown_);
    if (operation_.failed()) return operation_.error();
    return success_of(operation_);
  }

 private:
  Op operation_;
  std::exception_ptr thrown_;
};

}  // namespace detail

/// Awaits `operation`, and gives a `Result` where that would have thrown. For leat's own operations
/// nothing is thrown on the way.
/// Cancellation: as for `operation`. It is not a failure, and cannot be caught.
template <class A>
auto attempt(A&& operation) {
  using Attempt = detail::Attempt<detail::OperationOf<A>>;
  return detail::MadeOf<Attempt, A>(std::in_place,
                                    detail::to_operation(std::forward<A>(operation)));
}

}  // namespace leat
