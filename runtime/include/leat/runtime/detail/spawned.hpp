#pragma once

// The fibers that a scope starts, and how a call of `spawn` becomes one.

#include <memory>
#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/child.hpp>
#include <leat/runtime/detail/launch.hpp>
#include <leat/runtime/detail/remote_child.hpp>

namespace leat::detail {

/// One that stays on its group's loop.
template <class B>
class Spawned final : public Child {
 public:
  Spawned(Group& group, std::source_location place, B&& bound)
      : Child(group, place), work_(std::move(bound)) {
    group.add(*this);
    this_thread.ready.push(*this);
  }

 private:
  void run() noexcept override {
    if (cancelled()) [[unlikely]] {
      unwind();
      return;
    }
    take_turn();
    if (work_.begin()) finish(Ending::finished);
  }
  void end(Ending ending) noexcept override { finish(ending); }

  [[gnu::always_inline]] void finish(Ending ending) noexcept {
    leave_group(ending, work_);
    delete this;
  }

  Launch<B> work_;
};

/// One that may run on another.
template <class B>
class SpawnedRemote final : public RemoteChild {
 public:
  SpawnedRemote(Group& group, Home& origin, std::source_location place, B&& bound)
      : RemoteChild(group, origin, place), work_(std::in_place, std::move(bound)) {}

 private:
  void start() noexcept override {
    if (work_->begin()) finish(Ending::finished);
  }
  void end(Ending ending) noexcept override { finish(ending); }

  [[gnu::always_inline]] void finish(Ending ending) noexcept {
    if (is_at_origin()) [[likely]] {
      leave_group(ending, *work_);
      delete this;
      return;
    }
    // The work is destroyed on the loop that ran it.
    std::exception_ptr exception = work_->error().exception();
    work_.reset();
    go_back(ending, std::move(exception));
  }

  std::optional<Launch<B>> work_;
};

/// Borrows the function that is to be spawned, and notes the place of the call. A default argument
/// cannot follow `args...`, so it is this conversion that has one.
template <class... Args>
class Spawner {
 public:
  template <class F>
  Spawner(F&& fn, std::source_location place = std::source_location::current()) noexcept
      : fn_(const_cast<void*>(reinterpret_cast<const void*>(std::addressof(fn)))),
        start_(&start_as<F>),
        place_(place) {}

  /// Starts a member of `group`, whose loop is `origin`, on `destination`. Null means any loop.
  void start(Group& group, Home& origin, Home* destination, Args&&... args) const {
    start_(fn_, place_, group, origin, destination, std::forward<Args>(args)...);
  }

 private:
  template <class F>
  static void start_as(void* erased, std::source_location place, Group& group, Home& origin,
                       Home* destination, Args&&... args) {
    auto&& fn = static_cast<F&&>(*reinterpret_cast<std::remove_reference_t<F>*>(erased));
    auto bound = detail::bind(std::forward<F>(fn), std::forward<Args>(args)...);
    if (destination == &origin && &origin == this_thread.home) {
      new Spawned(group, place, std::move(bound));
    } else {
      (new SpawnedRemote(group, origin, place, std::move(bound)))->launch(destination);
    }
  }

  void* fn_;
  void (*start_)(void*, std::source_location, Group&, Home&, Home*, Args&&...);
  std::source_location place_;
};

/// Any function of `Args`, as a parameter from which nothing is deduced.
template <class... Args>
using FunctionOf = std::type_identity_t<Spawner<Args...>>;

}  // namespace leat::detail
