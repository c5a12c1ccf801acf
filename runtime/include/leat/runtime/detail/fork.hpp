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

  /// Runs the operation now, up to its first wait, unless the group is cancelled already. `args`
  /// are for its `begin`. The caller must then set `this_thread.fiber` again.
  template <class... Args>
  [[gnu::always_inline]] void start(Group& group, Args&... args) noexcept {
    group.starting_ = this;
    if (group.cancelled_) [[unlikely]] {
      group.starting_ = nullptr;
      group.cut_short_ = true;
      return;
    }
    this_thread.fiber = this;
    std::remove_reference_t<Op>& operation = operation_;
    try {
      if (!operation.begin(args...)) [[unlikely]] {
        // `list_starting`, without having to load which member that is.
        if (std::exchange(group.starting_, nullptr) != nullptr) group.list(*this);
        return;
      }
    } catch (...) {
      return fail_in_first_turn();
    }
    if (operation.failed() || group.starting_ == nullptr || group.rules_.race) [[unlikely]] {
      return finish_in_first_turn();
    }
    group.starting_ = nullptr;
    succeeded_ = true;
  }

  /// True if the operation has a value to take.
  [[nodiscard]] bool succeeded() const noexcept { return succeeded_; }
  std::remove_reference_t<Op>& operation() noexcept { return operation_; }

 private:
  void run() noexcept override {}

  void end(Ending ending) noexcept override {
    ending == Ending::finished ? finish() : group()->remove_cancelled(*this);
  }

  // These two find the branch as the running fiber, which leaves their caller a register.
  [[gnu::noinline, gnu::cold]] static void fail_in_first_turn() noexcept {
    Group& group = *this_fiber().group();
    group.list_starting();
    group.remove_failed(this_fiber(), Error(std::current_exception()));
  }

  [[gnu::noinline]] static void finish_in_first_turn() noexcept {
    this_fiber().group()->list_starting();
    static_cast<Branch&>(this_fiber()).end(Ending::finished);
  }

  [[gnu::always_inline]] void finish() noexcept {
    Group& group = *this->group();
    if (operation_.failed()) [[unlikely]] {
      group.remove_failed(*this, operation_.error());
      return;
    }
    succeeded_ = true;
    group.remove_finished(*this);
    if (group.rules_.race) {
      // The winner's result must reach the parent, even if that is cancelled.
      group.rules_.always_returns = true;
      group.cancel_members();
    }
  }

  Op operation_;
  bool succeeded_ = false;
};

/// A base of `Fork`, for the same reason as `FirstFailure`.
template <class... Ops>
struct Branches {
  explicit Branches(Group& group, Ops&&... operations) noexcept
      : branches_(typename Branch<Ops>::Arguments{group, std::forward<Ops>(operations)}...) {}

  std::tuple<Branch<Ops>...> branches_;
};

/// Starts its operations in order, each as a branch, and waits for them. It never throws: `error`
/// has the first failure. It belongs to the fiber that makes it, and cannot be moved.
template <class... Ops>
class [[nodiscard("write co_await")]] Fork : public Operation<Fork<Ops...>>,
                                             public Group,
                                             Branches<Ops...> {
 public:
  explicit Fork(GroupRules rules, Ops&&... operations) noexcept
      : Group(rules), Branches<Ops...>(*this, std::forward<Ops>(operations)...) {}

  [[gnu::always_inline]] bool begin() noexcept {
    open();
    if constexpr (has_several) this_thread.postponed = nullptr;
    if (!start_from(0)) return false;
    if (!all_went_well()) return join();
    parent().unpark();
    return true;
  }

  using Group::error;

  template <std::size_t index = 0>
  auto& branch() noexcept {
    return std::get<index>(this->branches_);
  }
  std::tuple<Branch<Ops>...>& branches() noexcept { return this->branches_; }

 private:
  static constexpr bool has_several = sizeof...(Ops) > 1;

  bool start_branches() noexcept override {
    if constexpr (has_several) return start_from(next_branch_);
    return true;
  }

  [[gnu::always_inline]] bool start_from(std::size_t first) noexcept {
    const bool all_started = start_in_order(first, std::index_sequence_for<Ops...>());
    this_thread.fiber = &parent();
    return all_started;
  }

  template <std::size_t... indices>
  [[gnu::always_inline]] bool start_in_order(std::size_t first,
                                             std::index_sequence<indices...> /*all*/) noexcept {
    return ((indices < first || start_if_able<indices>()) && ...);
  }

  template <std::size_t index>
  [[gnu::always_inline]] bool start_if_able() noexcept {
    if (has_several && this_thread.budget < budget_for_a_branch) [[unlikely]] {
      next_branch_ = index;
      if (postpone_branches()) return false;
    }
    branch<index>().start(*this);
    return true;
  }

  /// Only while it is postponed.
  std::size_t next_branch_;
};

template <class... Ops>
Fork(GroupRules, Ops&...) -> Fork<Ops&...>;

}  // namespace leat::detail
