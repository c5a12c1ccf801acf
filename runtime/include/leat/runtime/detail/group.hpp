#pragma once

// A group is the fibers that one parent fiber has started and must outlive. Every group is part of
// a `Fork`, which is how a parent makes one, starts it and waits for it.
//
// Invariants:
// - From the fork's start to its end the group is the parent's `Wait`, which is how cancellation
//   flows down. That holds even while the parent is in the run queue, for the group's own turn.
// - Only the parent's thread touches a group, apart from `expect_message`.
// - Linking is a fifth of what a short task costs, so a branch or a task from `spawn` is listed
//   only once it waits or someone looks for it. Until then it is in the run queue and is counted,
//   or is having its first turn, which one member does at a time.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/operation.hpp>
#include <leat/runtime/unwinding.hpp>

namespace leat::detail {

/// When the first of the timeouts around `fiber` will cancel it, as far as is known now, or
/// `TimePoint::max()`. Safe from any thread while the fiber is parked.
TimePoint nearest_deadline(const Fiber& fiber) noexcept;

/// By default, cancelling the parent cancels the members, and if that stops any of them the parent
/// stops too. A member that fails always cancels the others.
struct GroupRules {
  /// Cancelling the parent leaves the members alone.
  bool shielded = false;
  /// The first branch to finish cancels the others, and its result is delivered in any case.
  bool race = false;
  /// The parent goes on even if it was cancelled, up to its next operation.
  bool always_returns = false;
  /// Any task may add members, up to the moment that the parent goes on.
  bool scope = false;
};

/// A base of `Group`. As a member it would make that destructor store the vtable pointer again.
struct FirstFailure {
  [[no_unique_address]] Error error_;
};

class Group : public Wait, FirstFailure {
 public:
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  /// What its members start with: the parent's loop and task-local values.
  [[nodiscard]] const FiberEnvironment& environment() const noexcept { return environment_; }

  /// For a member that has not started.
  void add(Fiber& member) noexcept {
    members_.push_back(member);
    if (cancelled_) [[unlikely]] {
      member.cancelled_ = true;
    }
  }

  /// For a member that goes straight to this loop's run queue, with `Job::Step::start`.
  void add_unlisted() noexcept { ++unlisted_; }
  /// Such a member calls this first.
  void begin_first_turn(Fiber& member) noexcept {
    --unlisted_;
    starting_ = &member;
  }
  /// Lists the member that is having its first turn, if there is one and it is still unlisted.
  void list_starting() noexcept {
    if (starting_ != nullptr) list(*std::exchange(starting_, nullptr));
  }
  /// False if the member has been listed meanwhile. Otherwise it has left, and `free` destroyed it.
  template <class Free>
  [[gnu::always_inline]] bool remove_starting(Free free) noexcept {
    if (starting_ == nullptr) [[unlikely]] {
      return false;
    }
    starting_ = nullptr;
    free();
    if (unlisted_ == 0) notice_departure();
    return true;
  }

  /// Each listed member leaves by one of these three.
  [[gnu::always_inline]] void remove_finished(Fiber& member) noexcept {
    member.unlink_for_good();
    notice_departure();
  }
  /// For a member that cancellation stopped, or kept from starting.
  void remove_cancelled(Fiber& member) noexcept;
  void remove_failed(Fiber& member, Error error) noexcept;

  /// Keeps the group open for a message to its loop, until `message_arrived`. Safe from any thread.
  /// Relaxed is enough: whatever holds the group open meanwhile orders this before its own end.
  void expect_message() noexcept { messages_.fetch_add(1, std::memory_order_relaxed); }
  void message_arrived() noexcept {
    messages_.fetch_sub(1, std::memory_order_relaxed);
    notice_departure();
  }

  /// Cancels the members, and those that are added later.
  void cancel_members() noexcept;

  /// Keeps the first failure, logs the later ones, and cancels the members.
  void fail(Error error) noexcept;

  /// Says when the group is going to be cancelled. It is only a hint, so relaxed is enough.
  void expect_cancellation(TimePoint time) noexcept {
    deadline_.store(time, std::memory_order_relaxed);
  }

  /// The fiber whose timeouts the members have to beat, besides the group's own.
  [[nodiscard]] virtual const Fiber& works_for() const noexcept { return parent_; }

  /// Runs the members that are in the loop's `UnstartedQueue` inside this call, for as long as the
  /// running fiber's turn lasts.
  void start_unstarted() noexcept;

  [[nodiscard]] bool has_listed() const noexcept { return !members_.empty(); }
  [[nodiscard]] bool awaits_message() const noexcept {
    return messages_.load(std::memory_order_relaxed) != 0;
  }

  /// True if there is nothing to wait for. A parent that is still parked then has its turn coming.
  [[nodiscard]] bool idle() const noexcept { return !has_listed() && !awaits_unlisted(); }
  /// True if there is nothing to wait for but the one member who asks.
  [[nodiscard]] bool has_one_left() const noexcept {
    return members_.has_at_most_one() && !awaits_unlisted();
  }
  /// Has `on_one_left` called whenever that becomes so.
  void watch_for_one_left() noexcept { watched_ = true; }

  [[nodiscard]] bool cancelled() const noexcept { return cancelled_; }
  /// Whether cancellation has stopped a member.
  [[nodiscard]] bool cut_short() const noexcept { return cut_short_; }
  [[nodiscard]] const Error& error() const noexcept { return error_; }
  /// For destroying what the members leave behind, when they have failed or been cut short.
  [[nodiscard]] Teardown::Reason teardown_reason() const noexcept {
    return error_ ? Teardown::Reason::failure : Teardown::Reason::cancellation;
  }
  /// All but those from `spawn` that wait for their first turn.
  List<Fiber>& members() noexcept {
    list_starting();
    return members_;
  }
  [[nodiscard]] Fiber& parent() const noexcept { return parent_; }

  /// Asked when a member that is being unwound is down to its outermost frame. If this says yes, it
  /// has parked the member, and aborts it again later.
  virtual bool holds_back(Fiber& /*member*/) noexcept { return false; }

 protected:
  explicit Group(GroupRules rules) noexcept : rules_(rules) {}
  ~Group() = default;

  /// Before the first member is added.
  void open() noexcept {
    parent_.park(*this);
    if (parent_.cancelled()) [[unlikely]] {
      cancelled_ |= !rules_.shielded;
    }
  }

  /// True if the parent may go straight on. Otherwise it will be resumed or unwound.
  bool join() noexcept {
    if (idle()) return end_join();
    phase_ = Phase::joining;
    return false;
  }

  /// Whether the listed members have all left, and none has failed or been stopped.
  [[nodiscard]] bool all_went_well() const noexcept {
    return !has_listed() && !cut_short_ && !error_;
  }

  [[nodiscard]] bool awaits_unlisted() const noexcept { return unlisted_ != 0 || awaits_message(); }

  /// Enough that a branch gets going, and is not overtaken by the next.
  static constexpr int budget_for_a_branch = 32;

  /// Arranges a later turn for the branches that are left. False if they must start now.
  bool postpone_branches() noexcept;

  /// Starts the branches that have not started, in order. False if some are still left.
  virtual bool start_branches() noexcept = 0;
  virtual void on_one_left() noexcept {}
  /// Called as the parent when the last member has left, in a scope or if any was cut short or
  /// failed.
  virtual void on_joined() noexcept {}

 private:
  template <class Op>
  friend class Branch;
  friend class Child;
  friend Fiber;
  friend TimePoint nearest_deadline(const Fiber& fiber) noexcept;

  enum class Phase : std::uint8_t {
    /// The parent is starting its branches.
    starting,
    /// Some of them wait for a later turn.
    postponed,
    /// The parent waits for the members to leave.
    joining,
    /// They have left, and the parent has its turn coming.
    joined,
  };

  void list(Fiber& member) noexcept {
    // A scope's body goes before the tasks that it has spawned meanwhile.
    const bool is_body = rules_.scope && phase_ == Phase::starting;
    is_body ? members_.push_front(member) : add(member);
  }

  /// Whether the parent can simply go on, once the last member has left.
  [[nodiscard]] bool ends_plainly() const noexcept {
    return !rules_.scope && !cut_short_ && !error_;
  }

  /// False while the parent runs the members itself, and will look when it has.
  [[nodiscard]] bool minds_departures() const noexcept {
    return phase_ == Phase::joining || watched_;
  }

  [[gnu::always_inline]] void notice_departure() noexcept {
    if (!has_one_left()) return;
    if (has_listed()) {
      if (watched_) on_one_left();
    } else if (phase_ == Phase::joining) {
      phase_ = Phase::joined;
      ends_plainly() ? parent_.schedule() : parent_.schedule_group();
    }
  }

  [[nodiscard]] bool stops_parent() const noexcept {
    return parent_.cancelled() && !error_ && !rules_.always_returns;
  }

  bool end_join() noexcept;
  void take_turn() noexcept;
  void postpone() noexcept;
  bool start_postponed() noexcept;

  void cancel(Fiber& /*parent*/) noexcept override {
    if (!rules_.shielded) cancel_members();
  }
  [[nodiscard]] std::string_view describe() const noexcept override { return "its children"; }
  Group* as_group() noexcept override { return this; }

  // In this order, the members that start as zero are set a word or two at a time.
  std::atomic<std::uint32_t> messages_{0};
  std::size_t unlisted_ = 0;
  GroupRules rules_;
  bool cancelled_ = false;
  bool cut_short_ = false;
  bool watched_ = false;
  Phase phase_ = Phase::starting;
  Fiber& parent_ = this_fiber();
  FiberEnvironment environment_{this, parent_.context(), this_thread.home};
  List<Fiber> members_;
  std::atomic<TimePoint> deadline_{TimePoint::max()};
  Fiber* starting_ = nullptr;
  /// Only while it is queued to have its members cancelled.
  Group* next_to_cancel_;
  /// Only while this one is postponed: the group around it that is to go on after it.
  Group* next_postponed_;
};

}  // namespace leat::detail
