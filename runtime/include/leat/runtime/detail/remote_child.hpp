#pragma once

// A child that may run on another loop than its group's, which is called its origin.
//
// It joins and leaves the group on the origin, and goes there as a message to do so. Its stack, its
// wait and its cancelled flag belong to the loop that it runs on. If a `RemoteCancel` has been sent
// after it, it is freed only once both have come back.

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>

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
  RemoteChild(Group& group, Home& origin, std::source_location place)
      : Child(group, place), origin_(origin) {}
  virtual ~RemoteChild() = default;

  /// Joins the group and starts on `destination`, or with null on the first loop that is free.
  /// Safe from any thread. The child owns itself from here on.
  void launch(Home* destination) noexcept {
    move_to(destination);
    is_at_origin() ? join() : send_to_origin(Phase::joining);
  }

  /// Says which loop has taken it from the `UnstartedQueue`.
  void claim(Home& loop) noexcept { move_to(&loop); }

  /// Runs the work up to its first wait, as the running fiber. It may be gone on return.
  virtual void start() noexcept = 0;

  [[nodiscard]] bool may_be_remote() const noexcept final { return true; }
  /// Null until a loop has taken it. For the origin's thread, at any time.
  [[nodiscard]] const Home* destination() noexcept;

 protected:
  [[nodiscard]] bool is_at_origin() const noexcept { return &origin_ == this_thread.home; }

  /// Takes the outcome of work that ended on another loop back to the group.
  void go_back(Ending ending, std::exception_ptr exception) noexcept;

 private:
  enum class Phase : std::uint8_t { working, joining, leaving };

  struct Outcome {
    [[nodiscard]] bool failed() const noexcept { return static_cast<bool>(exception); }
    [[nodiscard]] Error error() const noexcept { return Error(exception); }
    std::exception_ptr exception;
  };

  struct Cancel final : RemoteCancel {
    explicit Cancel(RemoteChild& target) noexcept : child(target) {}
    void deliver() noexcept override { child.cancel(); }
    void acknowledge() noexcept override { child.count_return(); }
    RemoteChild& child;
  };

  void run() noexcept final;
  void request_cancel() noexcept final;
  void send_to_origin(Phase phase) noexcept;
  void join() noexcept;
  void count_return() noexcept;

  Home& origin_;
  Outcome outcome_;
  Phase phase_ = Phase::working;
  Ending ending_ = Ending::finished;
  /// How many of the child and its `Cancel` have come back.
  std::uint8_t returned_ = 0;
  std::optional<Cancel> cancel_;
  std::optional<RemoteChildLink> link_;
};

/// Loop `index` of the runtime that `member` is a loop of. Fails if there is none.
Home& loop_at(Home& member, std::size_t index);

}  // namespace leat::detail
