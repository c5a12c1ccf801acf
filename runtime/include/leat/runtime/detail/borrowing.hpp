#pragma once

// An operation that is given an rvalue item only borrows it, so that the caller still has the item
// if it is not accepted. A function that returns such an operation has usually made the item
// itself, and that is gone before anyone awaits it. So these operations are marked, and refused
// there.

#include <type_traits>
#include <utility>

namespace leat::detail {

/// An item that is copied instead, since nobody could tell that from borrowing it.
template <class T>
concept CheapItem =
    std::is_trivially_copyable_v<T> && std::is_copy_constructible_v<T> && sizeof(T) <= 64;

template <class Op>
concept BorrowsItem = std::remove_cvref_t<Op>::borrows_item;

template <class Op>
class [[nodiscard("write co_await")]] Borrowing : public Op {
 public:
  static constexpr bool borrows_item = true;
  using Op::Op;
};

/// The type of an operation `Op` that is made of `Operands`.
template <class Op, class... Operands>
using MadeOf = std::conditional_t<(BorrowsItem<Operands> || ...), Borrowing<Op>, Op>;

}  // namespace leat::detail
