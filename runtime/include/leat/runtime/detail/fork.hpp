#pragma once

// The one way to run operations as fibers of their own and wait for them. Scopes, timeouts, shields
// and `when_*` are each a fork with some rules:
//
//     Fork fork({.shielded = true}, operation);
//     co_await fork;
//     if (fork.error()) co_return fork.error();

#include <cstddef>
#include <exception>
#include <tuple>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/group.hpp>

namespace leat::detail {

/// A member that runs one operation, and lives inside its fork. `Op` is a reference if the
/// operation is borrowed.
template <class Op>
class Branch final : public Fiber {
 public:
  /// One argument, so that a tuple can construct the branch in place.
  struct Arguments {
    Group& group;
    Op&& operation;
  };

  explicit Branch(Arguments given) noexcept
      : Fiber(given.group.environment()), operation_(std::forward<Op>(given.operation)) {}

  /// Runs the operation now, up to its first wait, unless the group is cancelled already.
  [[gnu::always_inline]] void start(Group& group) noexcept {
    started_ = true;
    if (group.cancelled_) [[unlikely]] {
      group.cut_short_ = true;
      return;
    }
    group.members_.push_back(*this);
    this_thread.fiber = this;
    try {
      if (operation_.begin()) finish(group);
    } catch (...) {
      group.remove_failed(*this, Error(std::current_exception()));
    }
    this_thread.fiber = &group.parent_;
  }

  [[nodiscard]] bool started() const noexcept { return started_; }
  /// True if the operation has a value to take.
  [[nodiscard]] bool succeeded() const noexcept { return succeeded_; }
  std::remove_reference_t<Op>& operation() noexcept { return operation_; }

 private:
  void run() noexcept override {}

  void end(Ending ending) noexcept override {
    ending == Ending::finished ? finish(*group()) : group()->remove_cancelled(*this);
  }

  [[gnu::always_inline]] void finish(Group& group) noexcept {
    if (operation_.failed()) [[unlikely]] {
      group.remove_failed(*this, operation_.error());
      return;
    }
    succeeded_ = true;
    group.remove_finished(*this);
    if (group.rules_.race) {
      group.won_ = true;
      group.cancel_members();
    }
  }

  Op operation_;
  bool started_ = false;
  bool succeeded_ = false;
};

/// Starts its operations in order, each as a branch, and waits for them and for any other member of
/// its group. It never throws: `error` has the first failure. It belongs to the fiber that makes
/// it, and cannot be moved.
template <class... Ops>
class [[nodiscard("write co_await")]] Fork : public Operation<Fork<Ops...>>, public Group {
 public:
  explicit Fork(GroupRules rules, Ops&&... operations) noexcept
      : Group(rules),
        branches_(typename Branch<Ops>::Arguments{*this, std::forward<Ops>(operations)}...) {}

  [[gnu::always_inline]] bool begin() noexcept {
    open();
    if constexpr (has_several) this_thread.postponed = nullptr;
    return start_in_order(std::index_sequence_for<Ops...>()) && join();
  }

  using Group::error;

  template <std::size_t index = 0>
  auto& branch() noexcept {
    return std::get<index>(branches_);
  }
  std::tuple<Branch<Ops>...>& branches() noexcept { return branches_; }

 private:
  static constexpr bool has_several = sizeof...(Ops) > 1;

  bool start_branches() noexcept override {
    if constexpr (has_several) return start_in_order(std::index_sequence_for<Ops...>());
    return true;
  }

  template <std::size_t... indices>
  [[gnu::always_inline]] bool start_in_order(std::index_sequence<indices...> /*all*/) noexcept {
    return (start_if_able(branch<indices>()) && ...);
  }

  template <class Op>
  [[gnu::always_inline]] bool start_if_able(Branch<Op>& branch) noexcept {
    if constexpr (has_several) {
      if (branch.started()) return true;
      if (!may_start_branch()) return false;
    }
    branch.start(*this);
    return true;
  }

  std::tuple<Branch<Ops>...> branches_;
};

template <class... Ops>
Fork(GroupRules, Ops&...) -> Fork<Ops&...>;

}  // namespace leat::detail
