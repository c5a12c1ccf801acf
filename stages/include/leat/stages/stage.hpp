#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include <leat/runtime/channel.hpp>
#include <leat/runtime/detail/block_on.hpp>
#include <leat/runtime/detail/borrowing.hpp>
#include <leat/stages/detail/inject.hpp>
#include <leat/stages/detail/keyed_queue.hpp>
#include <leat/stages/detail/typed_worker.hpp>

namespace leat {

class Supervisor;

/// A bounded queue of `In`, with workers that run a handler on each item. A `Supervisor` starts the
/// workers and sets their number. Declare the stage, and all that its handler captures, before the
/// supervisor runs.
///
/// Putting items in, and `stats`, are safe from any loop; the calls that are not awaited are safe
/// from a plain thread too. Set the stage up (`set_next`, `key_by`, `on_...`) before it runs.
template <class In, class Out = void>
class Stage {
  static_assert(std::is_object_v<In> && !std::is_const_v<In> && std::is_move_constructible_v<In>,
                "a stage's items are values that can be moved: write Stage<T> or Stage<T*>");
  static_assert(!std::is_reference_v<Out>, "a stage's outputs are values: write Stage<In, Out*>");

 public:
  /// `handler` takes an `In`, by value or by reference, and returns `Out` or `Task<Out>`. One that
  /// gives `std::optional<Out>` filters. See also `batched` and `per_worker`.
  /// Fails with `Errc::misuse` if the options contradict each other or the handler.
  template <class Handler>
  Stage(StageOptions options, Handler handler)
      : any_(std::move(options), fifo_,
             detail::describe_handler<In, Out>(callbacks_, std::move(handler))) {}

  /// Queues `item`, waiting while the stage is full.
  /// Cancellation, and failure: the item is either queued or still the caller's.
  /// Fails with `Errc::closed` once the stage has stopped, and with `Errc::misuse` if it belongs to
  /// no supervisor.
  // clang-format off
  detail::Inject<In&> inject(In&& item [[clang::lifetimebound]]) [[clang::lifetimebound]]
    requires(!detail::CheapItem<In>)
  {
    return {any_, item};
  }
  // clang-format on
  detail::Inject<In> inject(const In& item) [[clang::lifetimebound]] {
    return {any_, detail::copy_item(item)};
  }

  /// False if the stage is full, and then the item is still the caller's. Fails as `inject` does.
  [[nodiscard]] bool try_inject(In&& item) {
    return any_.push_fast(item) || any_.try_inject(std::addressof(item));
  }
  [[nodiscard]] bool try_inject(const In& item) { return try_inject(detail::copy_item(item)); }

  /// `inject` for a plain thread, which it blocks. See `Channel::blocking_send`.
  void blocking_inject(In&& item) { detail::block_on("blocking_inject", inject(std::move(item))); }
  void blocking_inject(const In& item) { blocking_inject(detail::copy_item(item)); }

  /// Queues `item` and waits until it has been handled. The result, or the handler's exception,
  /// comes here, and not to the next stage or `on_error`.
  ///
  /// The item is moved from only when a worker takes it. So it is still the caller's if the call is
  /// shed (`Errc::overloaded`), or is still queued when the stage stops (`Errc::closed`).
  /// A call that has used up half of its timeout in the queue may be passed over for later ones.
  /// Cancellation: withdraws the item, or cancels the handler and waits for it. A handler that is
  /// not a coroutine, or that has a batch, runs to its end, and its result is delivered.
  // clang-format off
  detail::CallStage<In&, Out> call(In&& item [[clang::lifetimebound]]) [[clang::lifetimebound]]
    requires(!detail::CheapItem<In>)
  {
    return {any_, item};
  }
  // clang-format on
  detail::CallStage<In, Out> call(const In& item) [[clang::lifetimebound]] {
    return {any_, detail::copy_item(item)};
  }

  /// Sends the outputs to `next`. While that is full, the workers here wait. A stage
  /// with outputs needs this unless all its items come by `call`: an output with nowhere to go
  /// stops the supervisor with `Errc::misuse`.
  template <class NextIn, class NextOut>
  void set_next(Stage<NextIn, NextOut>& next) {
    static_assert(std::is_same_v<Out, NextIn>,
                  "these stages do not fit: set_next needs a Stage<A, B> and then a Stage<B, C>");
    any_.set_next(next.any_);
  }

  /// Items for which `key_of(item)` is equal are handled one at a time, in order; a batch may hold
  /// several, in order. Those that wait for their key take up room, but no worker.
  /// `key_of` runs under the stage's lock, so it must be quick and leave the stage alone.
  ///
  /// A key needs `std::hash` or comparisons. References and string views are copied, also inside a
  /// tuple, pair or optional. A key of your own type must not point into the item.
  /// Fails with `Errc::misuse` if the stage is `ordered`, has items or is running.
  template <class KeyOf>
  void key_by(KeyOf key_of) {
    static_assert(
        std::is_invocable_v<KeyOf&, const In&>,
        "key_by takes a function of an item: write [](const In& item) { return item.id; }");
    any_.set_keyed_queue(std::make_unique<detail::KeyedQueue<In, KeyOf>>(std::move(key_of)));
  }

  /// Has the stage carry on after an injected item fails. `callback` runs on the worker's thread,
  /// and takes a `std::exception_ptr`. If the handler takes its item by reference, `callback` may
  /// take an `In&` too, and is then called for each item of a failed batch.
  /// If it throws, the supervisor stops.
  template <class Callback>
  void on_error(Callback callback);

  /// Gives `callback` each injected item that will not be handled, because it was shed or the stage
  /// stopped. It runs on the supervisor's loop. Without one, the count is logged.
  void on_drop(std::function<void(In&&)> callback) {
    any_.check_can_configure("on_drop");
    callbacks_.on_drop = std::move(callback);
  }

  /// Calls `callback` on the supervisor's loop when a clog begins: items wait, and the workers that
  /// there are cannot take them.
  void on_clogged(std::function<void()> callback) { any_.set_on_clogged(std::move(callback)); }

  /// As in its options, or "unnamed".
  [[nodiscard]] const std::string& name() const noexcept { return any_.name(); }
  /// Its counts, all from one instant. They can still be read after the supervisor has ended.
  [[nodiscard]] StageStats stats() const { return any_.stats(); }

 private:
  friend Supervisor;
  template <class, class>
  friend class Stage;

  detail::Callbacks<In> callbacks_;
  detail::FifoQueue<In> fifo_;
  // Last, since it drops what is left in the queue when it is destroyed.
  detail::AnyStage any_;
};

template <class In, class Out>
template <class Callback>
void Stage<In, Out>::on_error(Callback callback) {
  any_.check_can_configure("on_error");
  if constexpr (std::is_invocable_v<Callback&, std::exception_ptr>) {
    callbacks_.on_item_error = nullptr;
    callbacks_.on_error = std::move(callback);
  } else if constexpr (std::is_invocable_v<Callback&, std::exception_ptr, In&>) {
    any_.check_keeps_items();
    callbacks_.on_item_error = std::move(callback);
  } else if constexpr (std::is_invocable_v<Callback&, In&, std::exception_ptr>) {
    on_error([callback = std::move(callback)](std::exception_ptr error, In& item) mutable {
      callback(item, std::move(error));
    });
  } else {
    static_assert(detail::never<Callback>,
                  "on_error takes a function of the exception: write [](std::exception_ptr error) "
                  "{ ... }, or [](std::exception_ptr error, In& item) { ... }");
  }
}

}  // namespace leat
