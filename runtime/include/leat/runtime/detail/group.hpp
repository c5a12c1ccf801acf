#pragma once

// A group is the fibers that one parent fiber has started and must outlive. Scopes, timeouts and
// races are each a group with a rule for when to cancel it.
//
// Invariants:
// - The parent awaits nothing between making a group and joining it, and always joins it. For all
//   that time the group is the parent's `Wait`, which is how cancellation flows down.
// - Only the parent's thread touches a group, apart from `expect_message`.

#include <atomic>
#include <cstdint>
#include <exception>
#include <string_view>
#include <utility>

#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/operation.hpp>

namespace leat::detail {

/// Marks a group, so that the code under it can find out whose work it does.
struct GroupLabel {
  /// Such as "stage 'parse'", for diagnostics.
  std::string_view name;
};

/// The label of the innermost group above `fiber` that has one, or null. Safe from any thread.
GroupLabel* nearest_label(const Fiber& fiber) noexcept;

/// When the first of the timeouts around `fiber` will cancel it, as far as is known now, or
/// `TimePoint::max()`. Safe from any thread.
TimePoint nearest_deadline(const Fiber& fiber) noexcept;

class Group final : public Wait {
 public:
  /// Whether cancelling the parent cancels the members.
  enum class Shielded : bool { no, yes };

  /// Waits until no member is left. It is not a cancellation point.
  class [[nodiscard("write co_await")]] Join : public Operation<Join> {
   public:
    explicit Join(Group& group) noexcept : group_(group) {}

    bool begin() noexcept {
      group_.joining_ = !group_.idle();
      if (!group_.joining_) group_.parent_.unpark();
      return !group_.joining_;
    }

   private:
    Group& group_;
  };

  explicit Group(Shielded shielded = Shielded::no) noexcept
      : shielded_(shielded == Shielded::yes), cancelled_(!shielded_ && parent_.cancelled()) {
    parent_.park(*this);
  }

  void add(Fiber& member) noexcept {
    members_.push_back(member);
    if (cancelled_) [[unlikely]] {
      member.cancel();
    }
  }

  /// `finished` is false for a member that cancellation stopped, or kept from starting.
  void remove(Fiber& member, bool finished) noexcept {
    member.unlink();
    if (!finished) cut_short_ = true;
    end_join_if_idle();
  }

  /// Keeps the group open for a message to its loop, until `message_arrived`. Safe from any thread.
  /// Relaxed is enough: whatever holds the group open meanwhile orders this before its own end.
  void expect_message() noexcept { messages_.fetch_add(1, std::memory_order_relaxed); }
  void message_arrived() noexcept {
    messages_.fetch_sub(1, std::memory_order_relaxed);
    end_join_if_idle();
  }

  /// True if there is nothing to wait for.
  [[nodiscard]] bool idle() const noexcept {
    return members_.empty() && messages_.load(std::memory_order_relaxed) == 0;
  }

  /// Lets the parent join again, for a member that was added as the last join ended.
  void reopen() noexcept {
    parent_.park(*this);
    if (parent_.cancelled()) cancel(parent_);
  }

  /// Cancels the members, and those that are added later.
  void cancel_members() noexcept;

  /// Keeps the first failure, logs the later ones, and cancels the members.
  void fail(Error error) noexcept;

  Join join() noexcept { return Join(*this); }

  [[nodiscard]] bool cancelled() const noexcept { return cancelled_; }
  [[nodiscard]] bool cut_short() const noexcept { return cut_short_; }
  [[nodiscard]] const Error& error() const noexcept { return error_; }
  List<Fiber>& members() noexcept { return members_; }
  [[nodiscard]] const Fiber& parent() const noexcept { return parent_; }

  /// Says when the group is going to be cancelled. It is only a hint, so relaxed is enough.
  void expect_cancellation(TimePoint time) noexcept {
    deadline_.store(time, std::memory_order_relaxed);
  }

  /// Set before the first member starts.
  GroupLabel* label = nullptr;

 private:
  template <class Op>
  friend class Branch;
  friend TimePoint nearest_deadline(const Fiber& fiber) noexcept;

  void end_join_if_idle() noexcept {
    if (!joining_ || !idle()) return;
    joining_ = false;
    parent_.schedule();
  }

  void cancel(Fiber& /*parent*/) noexcept override {
    if (!shielded_) cancel_members();
  }
  [[nodiscard]] std::string_view describe() const noexcept override { return "its children"; }
  Group* as_group() noexcept override { return this; }

  Fiber& parent_ = this_fiber();
  List<Fiber> members_;
  Error error_;
  Group* next_to_cancel_ = nullptr;
  std::atomic<TimePoint> deadline_{TimePoint::max()};
  std::atomic<std::uint32_t> messages_{0};
  bool shielded_;
  bool cancelled_;
  bool joining_ = false;
  bool cut_short_ = false;
};

/// A member that runs one operation, and lives beside its group in the parent's frame.
template <class Op>
class Branch final : public Fiber {
 public:
  /// What the branch does to the others by finishing. By failing, it always cancels them.
  enum class Role : bool { partner, rival };

  Branch(Group& group, Op& operation, Role role = Role::partner) noexcept
      : Fiber(&group), operation_(operation), role_(role) {}

  /// Runs the operation now, up to its first wait, unless the group is cancelled already.
  void run() noexcept override {
    Group& group = *this->group();
    if (group.cancelled_) {
      group.cut_short_ = true;
      return;
    }
    group.add(*this);
    this_thread.fiber = this;
    try {
      if (operation_.begin()) end(Ending::finished);
    } catch (...) {
      group.fail(Error(std::current_exception()));
      group.remove(*this, true);
    }
    this_thread.fiber = &group.parent_;
  }

  /// True if the operation has a value to take.
  [[nodiscard]] bool succeeded() const noexcept { return succeeded_; }
  Op& operation() noexcept { return operation_; }

 private:
  void end(Ending ending) noexcept override {
    Group& group = *this->group();
    const bool finished = ending == Ending::finished;
    group.remove(*this, finished);
    if (!finished) return;
    if (operation_.failed()) {
      group.fail(operation_.error());
      return;
    }
    succeeded_ = true;
    if (role_ == Role::rival) group.cancel_members();
  }

  Op& operation_;
  Role role_;
  bool succeeded_ = false;
};

}  // namespace leat::detail
