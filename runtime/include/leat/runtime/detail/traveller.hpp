#pragma once

// A traveller is a fiber that may run on another loop than its group's.
//
// It joins and leaves the group on the group's loop, and goes there as a message to do so. Its
// stack, its wait and its cancelled flag belong to the loop that it runs on. A request to cancel is
// a second message, which comes back when it is done: the traveller is freed only once both have.

#include <cstddef>
#include <cstdint>

#include <leat/runtime/detail/group.hpp>

namespace leat::detail {

class Traveller : public Fiber, public Pooled {
 public:
  Traveller(Group& group, Home& origin) noexcept : group_(group), origin_(origin) {}
  virtual ~Traveller() = default;

  /// Joins the group and starts on `destination`, or with null on the first loop that is free.
  /// Safe from any thread. The traveller owns itself from here on.
  void depart(Home* destination) noexcept;

  /// Says which loop has taken it. Called under the lock of the queue that it was in.
  void claim(Home& loop) noexcept { move_to(&loop); }

  [[nodiscard]] const Group* group() const noexcept override { return &group_; }
  [[nodiscard]] bool travels() const noexcept override { return true; }

 protected:
  /// True if the work finished at once.
  virtual bool begin_work() noexcept = 0;
  /// Destroys the work, here on the loop that ran it, and returns its failure if it has one.
  virtual Error end_work() noexcept = 0;

 private:
  enum class Phase : std::uint8_t { joining, working, leaving };

  struct CancelMessage final : Job {
    explicit CancelMessage(Traveller& owner) noexcept : traveller(owner) {}
    void run() noexcept override;
    Traveller& traveller;
  };

  void run() noexcept override;
  void end(Ending ending) noexcept override;
  void request_cancel() noexcept override;
  void go_to_origin(Phase phase) noexcept;
  void join() noexcept;
  void arrive_back() noexcept;

  Group& group_;
  Home& origin_;
  Error error_;
  CancelMessage cancel_message_{*this};
  Phase phase_ = Phase::joining;
  bool finished_ = false;
  /// How many of the two messages have yet to come back.
  std::uint8_t away_ = 1;
};

/// Loop `index` of the runtime that `member` is a loop of. Fails if there is none.
Home& loop_at(Home& member, std::size_t index);

}  // namespace leat::detail
