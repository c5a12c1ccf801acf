#pragma once

// A traveller is a fiber that may run on another loop than its group's.
//
// It joins and leaves the group on the group's loop, and goes there as a message to do so. Its
// stack, its wait and its cancelled flag belong to the loop that it runs on. A request to cancel is
// a second message, which comes back when it is done: the traveller is freed only once both have.

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>

#include <leat/runtime/detail/child.hpp>

namespace leat::detail {

/// Lists a traveller with the loop that it visits, so that this loop can describe it.
struct Guest : ListNode {
  explicit Guest(Fiber& visitor) noexcept : fiber(visitor) {}
  Fiber& fiber;
};

class Traveller : public Child {
 public:
  Traveller(Group& group, Home& origin, std::source_location place) noexcept
      : Child(group, place), origin_(origin) {}
  virtual ~Traveller() = default;

  /// Joins the group and starts on `destination`, or with null on the first loop that is free.
  /// Safe from any thread. The traveller owns itself from here on.
  void depart(Home* destination) noexcept {
    move_to(destination);
    is_at_origin() ? join() : send_to_origin(Phase::joining);
  }

  /// Says which loop has taken it. Called under the lock of the queue that it was in.
  void claim(Home& loop) noexcept { move_to(&loop); }

  [[nodiscard]] bool travels() const noexcept final { return true; }
  /// Null until a loop has taken it. For the thread of its group, at any time.
  [[nodiscard]] const Home* destination() noexcept;

 protected:
  [[nodiscard]] bool is_at_origin() const noexcept { return &origin_ == this_thread.home; }

  /// Whether `run` is the arrival of a message, which `arrive` deals with, and not the first turn.
  [[nodiscard]] bool is_message() const noexcept { return phase_ != Phase::working; }
  void arrive() noexcept;

  /// Before the first turn on another loop than the origin.
  void check_in() noexcept;
  /// Takes the outcome of work that ended on another loop back to the group.
  void go_back(Ending ending, std::exception_ptr exception) noexcept;

 private:
  enum class Phase : std::uint8_t { working, joining, leaving };

  struct Outcome {
    [[nodiscard]] bool failed() const noexcept { return static_cast<bool>(exception); }
    [[nodiscard]] Error error() const noexcept { return Error(exception); }
    std::exception_ptr exception;
  };

  struct CancelMessage final : Job {
    explicit CancelMessage(Traveller& owner) noexcept : traveller(owner) {}
    void run() noexcept override;
    Traveller& traveller;
  };

  void request_cancel() noexcept final;
  void send_to_origin(Phase phase) noexcept;
  void join() noexcept;
  void count_return() noexcept;

  Home& origin_;
  Outcome outcome_;
  Phase phase_ = Phase::working;
  Ending ending_ = Ending::finished;
  /// How many of the two messages have come back.
  std::uint8_t returned_ = 0;
  std::optional<CancelMessage> cancel_message_;
  std::optional<Guest> guest_;
};

/// Loop `index` of the runtime that `member` is a loop of. Fails if there is none.
Home& loop_at(Home& member, std::size_t index);

}  // namespace leat::detail
