#pragma once

// A child that may run on another loop than its group's, which is called its origin. It also serves
// for one that has task-local values of its own, so that `Spawned` need not.
//
// It joins and leaves the group on the origin, and goes there as a message to do so. Its stack, its
// wait, its environment and its cancelled flag belong to the loop that it runs on. If a
// `RemoteCancel` has been sent after it, it is freed only once both have come back.

#include <cstddef>
#include <cstdint>
#include <exception>

#include <leat/runtime/detail/child.hpp>
#include <leat/runtime/detail/remote_cancel.hpp>

namespace leat::detail {

/// Lists a child with the loop that runs it for another, so that this loop can describe it.
struct RemoteChildLink : ListNode {
  explicit RemoteChildLink(Fiber& child) noexcept : fiber(child) {}
  Fiber& fiber;
};

class RemoteChild : public Child {
 public:
  [[gnu::always_inline]] RemoteChild(Group& group, std::source_location place) noexcept
      : Child(group, place, Step::run), group_(group) {}

  // NOLINTNEXTLINE(modernize-use-equals-default): the unions' members have been destroyed by now.
  virtual ~RemoteChild() {}

  /// Before it is sent. Throws `std::bad_alloc`.
  void take_values_of_spawner();

  /// Joins the group, and starts on `loop`, or with null on the first that is free. Safe from any
  /// thread. The child owns itself from here on.
  void send_to(Home* loop) noexcept;
  /// Only on the origin.
  void join_group() noexcept { group_.add(*this); }

  /// Says which loop has taken it from the `UnstartedQueue`.
  void claim(Home& loop) noexcept { runs_on_ = &loop; }
  [[nodiscard]] bool belongs_to(const Group& group) const noexcept { return &group_ == &group; }

  /// Runs the work up to its first wait, as the running fiber. The child may be gone on return.
  virtual void start() noexcept = 0;

  [[nodiscard]] bool may_be_remote() const noexcept final { return true; }
  /// Null until a loop has taken it. For the origin's thread, at any time.
  [[nodiscard]] const Home* destination() const noexcept;
  [[nodiscard]] bool is_local() const noexcept final { return destination() == this_thread.home; }

 protected:
  [[nodiscard]] bool is_at_origin() const noexcept { return &origin() == this_thread.home; }
  /// False if it has started on another loop, or has values of its own.
  [[nodiscard]] bool shares_environment() const noexcept {
    return environment() != &own_environment_;
  }
  /// Call it once the work is destroyed, and before the child is.
  void drop_own_context() noexcept;

  /// Takes the outcome of work that ended on another loop back to the group.
  void go_back(Ending ending, std::exception_ptr exception) noexcept;

 private:
  enum class Phase : std::uint8_t { working, joining, leaving };

  struct Cancel final : RemoteCancel {
    explicit Cancel(RemoteChild& target) noexcept : child(target) {}
    void deliver() noexcept override { child.cancel(); }
    void acknowledge() noexcept override { child.count_return(); }
    RemoteChild& child;
  };

  [[nodiscard]] Home& origin() const noexcept { return *group_.environment().home; }

  void change_environment(const TaskContext* context, Home& home) noexcept;
  void run() noexcept final;
  void request_cancel() noexcept final;
  void send_to_origin(Phase phase) noexcept;
  void join() noexcept;
  void count_return() noexcept;

  Home* runs_on_ = nullptr;
  Phase phase_ = Phase::working;
  Ending ending_ = Ending::finished;
  bool owns_context_ = false;
  /// Whether there is a `Cancel`, and how many of that and the child have come back.
  bool cancel_sent_ = false;
  unsigned returned_ = 0;
  Group& group_;
  // Most children never leave, so these are not set up until they are needed.
  FiberEnvironment own_environment_;
  union {
    /// While it works on another loop.
    RemoteChildLink link_;
    /// From then until it has left the group.
    std::exception_ptr exception_;
  };
  union {
    Cancel cancel_;
  };
};

/// Loop `index` of the runtime that `member` is a loop of. Fails if there is none.
Home& loop_at(Home& member, std::size_t index);

}  // namespace leat::detail
