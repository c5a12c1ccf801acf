#pragma once

// The fibers that a scope starts, and how a call of `spawn` becomes one.

#include <cstdint>
#include <memory>
#include <source_location>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/child.hpp>
#include <leat/runtime/detail/launch.hpp>
#include <leat/runtime/detail/remote_child.hpp>
#include <leat/runtime/detail/scope_state.hpp>
#include <leat/runtime/detail/unstarted_queue.hpp>

namespace leat::detail {

/// One that stays on its group's loop.
template <class B>
class Spawned final : public Child {
 public:
  template <class Bind>
  [[gnu::always_inline]] Spawned(Group& group, std::source_location place, Bind bind)
      : Child(group, place, Step::start), work_(std::in_place, bind) {
    group.add_unlisted();
    this_thread.ready.push(*this);
  }

 private:
  void run() noexcept override {
    Group& group = *this->group();
    group.begin_first_turn(*this);
    if (group.cancelled()) [[unlikely]] {
      group.list_starting();
      work_.skip();
      return unwind();
    }
    take_first_turn();
    const bool ended = work_.begin_as_root(*this);
    if (ended && work_.returned() && group.remove_starting([this] { delete this; })) return;
    group.list_starting();
    if (ended) end(Ending::finished);
  }

  [[gnu::noinline]] void end(Ending ending) noexcept override {
    if (ending == Ending::finished && work_.returned()) return leave_and([this] { delete this; });
    leave_group(ending, work_.error());
    delete this;
  }

  std::conditional_t<B::is_borrowed_by_task, Launch<B>, CompactLaunch<B>> work_;
};

/// One that may run on another.
template <class B>
class SpawnedRemote final : public RemoteChild {
 public:
  template <class Bind>
  [[gnu::always_inline]] SpawnedRemote(Group& group, std::source_location place, Bind bind)
      : RemoteChild(group, place), work_(std::in_place, bind) {}

  // NOLINTNEXTLINE(modernize-use-equals-default): the work has been destroyed by now.
  ~SpawnedRemote() override {}

  void destroy() noexcept {
    std::destroy_at(&work_);
    drop_own_context();
    delete this;
  }

 private:
  void start() noexcept override {
    if (!work_.begin_as_root(*this)) return;
    if (!work_.returned() || !shares_environment()) return end(Ending::finished);
    leave_and([this] {
      std::destroy_at(&work_);
      delete this;
    });
  }

  [[gnu::noinline]] void end(Ending ending) noexcept override {
    if (is_at_origin()) {
      leave_group(ending, work_.error());
      return destroy();
    }
    // The work is destroyed on the loop that ran it.
    std::exception_ptr exception = work_.error().exception();
    std::destroy_at(&work_);
    go_back(ending, std::move(exception));
  }

  union {
    Launch<B> work_;
  };
};

/// Where a task is to run. Each has code of its own, so that a call compiles only what it needs.
enum class Placement : std::uint8_t { callers_loop, given_loop, any_loop };

/// A number or a pointer goes by value, or it would be kept in the spawning coroutine's frame.
template <class Arg>
using Passed = std::conditional_t<std::is_scalar_v<Arg>, Arg, Arg&&>;

/// Borrows the function that is to be spawned, and notes the place of the call. A default argument
/// cannot follow `args...`, so it is this conversion that has one.
template <Placement placement, class... Args>
class Spawner {
 public:
  template <class F>
  Spawner(F&& fn, std::source_location place = std::source_location::current()) noexcept
      : fn_(const_cast<void*>(reinterpret_cast<const void*>(std::addressof(fn)))),
        start_(&start_as<F>),
        place_(place) {}

  /// `loop` is only for `Placement::given_loop`.
  [[gnu::always_inline]] void start(ScopeState& scope, Home* loop, Args&&... args) const {
    start_(fn_, place_, scope, loop, std::forward<Args>(args)...);
  }

 private:
  // Clang sees through the pointer to this. GCC may not, and would then refuse the attribute.
  template <class F>
#if __has_cpp_attribute(clang::always_inline)
  [[clang::always_inline]]
#endif
  static void start_as(void* erased, std::source_location place, ScopeState& scope, Home* loop,
                       Passed<Args>... args) {
    auto&& fn = static_cast<F&&>(*reinterpret_cast<std::remove_reference_t<F>*>(erased));
    const auto bind = [&] {
      return detail::bind(std::forward<F>(fn), std::forward<Args>(args)...);
    };
    using B = decltype(bind());
    const bool is_for_other_loop = placement == Placement::given_loop && loop != &scope.home();
    if (is_for_other_loop || !scope.is_callers_own()) [[unlikely]] {
      start_the_long_way(place, scope, loop, bind());
    } else if constexpr (placement == Placement::any_loop) {
      this_thread.unstarted->offer(*new SpawnedRemote<B>(scope.group(), place, bind));
    } else {
      new Spawned<B>(scope.group(), place, bind);
    }
  }

  template <class B>
  [[gnu::noinline]] static void start_the_long_way(std::source_location place, ScopeState& scope,
                                                   Home* loop, B bound) {
    auto* const child =
        new SpawnedRemote<B>(scope.group(), place, [&] { return std::move(bound); });
    try {
      child->take_values_of_spawner();
    } catch (...) {
      child->destroy();
      throw;
    }
    child->send_to(placement == Placement::callers_loop ? &scope.nearest_loop() : loop);
  }

  void* fn_;
  void (*start_)(void*, std::source_location, ScopeState&, Home*, Passed<Args>...);
  std::source_location place_;
};

/// Any function of `Args`, as a parameter from which nothing is deduced.
template <Placement placement, class... Args>
using FunctionOf = std::type_identity_t<Spawner<placement, Args...>>;

}  // namespace leat::detail
