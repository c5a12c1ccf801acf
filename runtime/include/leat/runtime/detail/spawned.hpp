#pragma once

// The fibers that a scope starts. Each owns its function and arguments, and frees itself.

#include <optional>
#include <utility>

#include <leat/runtime/detail/group.hpp>
#include <leat/runtime/detail/launch.hpp>
#include <leat/runtime/detail/traveller.hpp>

namespace leat::detail {

template <class B>
class Spawned final : public Fiber, public Pooled {
 public:
  Spawned(Group& group, B&& bound) : group_(group), work_(std::move(bound)) {
    group.add(*this);
    this_thread.ready.push(*this);
  }

  [[nodiscard]] const Group* group() const noexcept override { return &group_; }

 private:
  void run() noexcept override {
    if (cancelled()) [[unlikely]] {
      unwind();
      return;
    }
    take_turn();
    if (work_.begin()) end(Ending::finished);
  }

  void end(Ending ending) noexcept override {
    group_.remove(*this, ending == Ending::finished);
    if (work_.failed()) [[unlikely]] {
      group_.fail(work_.error());
    }
    delete this;
  }

  Group& group_;
  Launch<B> work_;
};

template <class B>
class SpawnedAway final : public Traveller {
 public:
  SpawnedAway(Group& group, Home& origin, B&& bound)
      : Traveller(group, origin), work_(std::in_place, std::move(bound)) {}

 private:
  bool begin_work() noexcept override { return work_->begin(); }

  Error end_work() noexcept override {
    Error error = work_->error();
    work_.reset();
    return error;
  }

  std::optional<Launch<B>> work_;
};

}  // namespace leat::detail
