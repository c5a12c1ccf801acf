#pragma once

// The checks that travel with a program: they fail at the moment that a promise is broken.

#include <atomic>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <utility>

#include <fmt/core.h>

#include <leat/runtime.hpp>

namespace simulation {

/// Aborts, so that a debugger stops where the fault shows, with every frame still there.
inline void expect(bool holds, const char* problem) {
  if (holds) return;
  fmt::print(stderr, "error: {}\n", problem);
  std::abort();
}

/// The only exception that a program throws.
struct Planned : std::exception {};

/// A number that any thread may change. It is relaxed, so that it orders nothing: were the checks
/// to synchronise threads, they would hide the library's races from TSan.
class Tally {
 public:
  /// Gives the new value.
  int add(int amount) { return value_.fetch_add(amount, std::memory_order_relaxed) + amount; }
  int take() { return value_.exchange(0, std::memory_order_relaxed); }
  [[nodiscard]] int get() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<int> value_{0};
};

/// Adds to a tally for its own lifetime.
class Share {
 public:
  explicit Share(Tally& tally, int amount = 1) : tally_(tally), amount_(amount) {
    tally.add(amount);
  }
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share() { tally_.add(-amount_); }

 private:
  Tally& tally_;
  int amount_;
};

/// Counts objects, moved-from ones too. A destructor that is missed or repeated shows in the sum.
struct Counted {
  Counted() noexcept { alive.add(1); }
  Counted(const Counted& /*other*/) noexcept : Counted() {}
  Counted& operator=(const Counted&) = default;
  ~Counted() { alive.add(-1); }

  static inline Tally alive;
};

/// An item that must be handed in, once. To destroy it before that is to lose it.
class Ticket {
 public:
  /// The tickets of one `stream` are sent in the order of their numbers.
  explicit Ticket(int its_stream = 0, int its_number = 0) : stream(its_stream), number(its_number) {
    outstanding.add(1);
  }
  Ticket(Ticket&& other) noexcept
      : stream(other.stream), number(other.number), valid_(std::exchange(other.valid_, false)) {}
  ~Ticket() { expect(!valid_, "an item was lost"); }

  void hand_in() {
    expect(std::exchange(valid_, false), "an item was delivered after it had been moved from");
    outstanding.add(-1);
  }
  [[nodiscard]] bool valid() const { return valid_; }

  static inline Tally outstanding;
  int stream;
  int number;

 private:
  bool valid_ = true;
  Counted counted_;
};

/// A ticket in its sender's hands, which it must leave if and only if the send says so.
struct Offer {
  explicit Offer(int stream = 0, int number = 0) : ticket(stream, number) {}

  ~Offer() {
    expect(accepted != ticket.valid(), "a send's result does not say what became of the item");
    if (!accepted) ticket.hand_in();
  }

  Ticket ticket;
  bool accepted = false;
};

/// A local of each coroutine of a program. The frames form a second task tree, which works out for
/// itself who may be cancelled and who owes an exception.
class Frame {
 public:
  explicit Frame(Frame* parent) : parent_(parent) {
    if (parent_ != nullptr) parent_->children_.add(1);
  }
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;

  ~Frame() {
    expect(children_.get() == 0, "a task ended before its children");
    const bool throws = std::uncaught_exceptions() > 0;
    expect(throws || failures.get() == 0, "an exception was dropped");
    if (parent_ == nullptr) return;
    if (throws) {
      parent_->failures.add(1);
      parent_->cancel();
    } else if (leat::unwinding()) {
      expect(parent_->is_stopping(), "a task was unwound that nothing had cancelled");
    } else {
      parent_->finishers.add(1);
      if (parent_->is_race) parent_->cancel();
    }
    parent_->children_.add(-1);
  }

  [[nodiscard]] bool has_children() const { return children_.get() > 0; }
  void cancel() { cancels_.add(1); }

  /// True if the children have been cancelled, from here or from above.
  [[nodiscard]] bool is_stopping() const {
    if (cancels_.get() > 0 || leat::now() >= deadline) return true;
    return !is_shield && parent_ != nullptr && parent_->is_stopping();
  }

  // Set before the first child starts.
  leat::TimePoint deadline = leat::TimePoint::max();
  bool is_race = false;
  bool is_shield = false;

  /// How many children have returned, and how many have thrown.
  Tally finishers;
  Tally failures;

 private:
  Frame* parent_;
  Tally children_;
  Tally cancels_;
  Counted counted_;
};

}  // namespace simulation
