#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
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

namespace detail {
struct Feeder;
}

/// A bounded queue of `In`, with workers that run a handler on each item. A `Supervisor` starts the
/// workers and sets their number. Declare the stage, and all that its handler uses, before the
/// supervisor runs. Destroying a stage during that run ends the process, with a message.
///
/// Set the stage up (`set_next`, `key_by`, `weigh_by` and the callbacks) before it runs. Putting
/// items in, and `stats`, are safe from any loop, and the calls that are not awaited are safe from
/// a plain thread too. Every error that a stage raises names the stage.
///
/// **Cycles.** Handlers may put items into any stage, their own included. Whenever their waits for
/// room form a cycle, those items are admitted over `capacity` and `max_bytes`, while injectors
/// from outside go on waiting. A cycle of `call`s gets more workers: at once up to the ceiling, and
/// beyond it at the next scans. If it cannot progress even so, one call fails with
/// `Errc::deadlock`, and the message names the stages. A cycle through the stages of several
/// supervisors is found by their next scan, and at once from then on.
///
/// **Overload.** A handler that throws `Overloaded` is run again from its start, even in a stage
/// with no `retry`, and the tuner lowers the stage's ceiling or its rate.
/// - An injected item uses no attempt. It fails if it is still refused `retry.patience` after its
///   first refusal, or if the delay that it is given is longer than that.
/// - A `call` uses its attempts, and then fails with a plain `Errc::overloaded`.
/// - If the handler took the item by value and `retry` kept no copy, the item fails at once, with a
///   message that says to take a reference.
/// - After `Overloaded(delay)` the stage starts nothing until the delay is over. It obeys a delay
///   of up to 10 minutes, or up to `retry.patience` if that is longer.
/// - After three refusals in a row, the stage probes with one item at a time, taking refused items
///   and new ones in turn. The pauses double from 50 ms up to 10 s, or up to 200 ms if the backend
///   names delays.
/// - If one item is refused again and again while others succeed, only that item's pauses grow, and
///   the tuner no longer counts its refusals.
template <class In, class Out = void>
class Stage {
  static_assert(std::is_object_v<In> && !std::is_const_v<In> && std::is_move_constructible_v<In>,
                "a stage's items are values that can be moved: write Stage<T> or Stage<T*>");
  static_assert(!std::is_reference_v<Out>, "a stage's outputs are values: write Stage<In, Out*>");

 public:
  /// `handler` takes an `In`, by value or by reference. Items need only be movable. It returns:
  /// - `void` or `Task<>`, in a stage with no outputs;
  /// - `Out` or `Task<Out>`;
  /// - `std::optional<Out>` or a task of that, where an empty one filters the item out;
  /// - `Generator<Out>`, each of whose outputs waits for room in the next stage.
  ///
  /// `batched` and `per_worker` make other kinds of handler.
  ///
  /// Fails with `Errc::misuse` if the options contradict each other or the handler.
  template <class Handler>
  Stage(StageOptions options, Handler handler)
      : any_(std::move(options), fifo_,
             detail::describe_handler<In, Out>(callbacks_, std::move(handler))) {}

  /// Queues `item`, waiting while the stage is full. Before the supervisor runs, a stage takes
  /// items up to its capacity.
  ///
  /// Cancellation, and failure: the item is either queued or still the caller's.
  ///
  /// Fails with `Errc::closed` once the stage has stopped, and with `Errc::misuse` if it belongs to
  /// no supervisor.
  // clang-format off
  detail::Inject<In&> inject(In&& item [[clang::lifetimebound]]) [[clang::lifetimebound]]
    requires(!detail::CheapItem<In>)
  {
    return {any_, item};
  }
  // clang-format on
  /// The same for a copy of `item`.
  detail::Inject<In> inject(const In& item) [[clang::lifetimebound]] {
    return {any_, detail::copy_item(item)};
  }

  /// Queues `item` if there is room. If not, it gives false, and the item is still the caller's.
  /// Fails as `inject` does.
  [[nodiscard]] bool try_inject(In&& item) {
    return any_.push_fast(item) || any_.try_inject(std::addressof(item));
  }
  /// The same for a copy of `item`.
  [[nodiscard]] bool try_inject(const In& item) { return try_inject(detail::copy_item(item)); }

  /// `inject` for a plain thread, which it blocks. Inside `blocking`, a cancellation makes it fail
  /// with `Errc::cancelled`. See `Channel::blocking_send`.
  void blocking_inject(In&& item) { detail::block_on("blocking_inject", inject(std::move(item))); }
  /// The same for a copy of `item`.
  void blocking_inject(const In& item) { blocking_inject(detail::copy_item(item)); }

  /// Queues `item` and waits until it has been handled. The result, or the handler's exception,
  /// comes here, and not to the next stage or `on_error`. A handler that has no batch sees the
  /// caller's task-local values.
  ///
  /// **Deadlines.** The stage knows the call's deadline from the timeouts around it. It *passes
  /// over* a call that has used half of its time in the queue, unless that clearly has enough left,
  /// and one that has under 1.5 times the mean service time left. It serves later calls first, and
  /// when nothing else waits, the newest of those that it passed over. Such a call counts as
  /// `queued`, but takes up none of the capacity. Under `key_by`, only calls with other keys
  /// overtake it. A stage with `ordered`, batches, one worker or `Tuning::classic` never passes a
  /// call over. No stage passes over a call that it expects to answer within 100 µs of being
  /// called.
  ///
  /// Cancellation: withdraws the item, or cancels the handler and waits for it. An item that waits
  /// for a retry is destroyed. A handler that is not a coroutine, or that has a batch, runs to its
  /// end, and its result is delivered.
  ///
  /// Fails as `inject` does, with `Errc::overloaded` if it is shed, and with `Errc::misuse` if the
  /// handler is a generator or filters the item out. The item is moved from only when a worker
  /// takes it, so it is still the caller's if the call is shed, or is still queued when the stage
  /// stops.
  // clang-format off
  detail::CallStage<In&, Out> call(In&& item [[clang::lifetimebound]]) [[clang::lifetimebound]]
    requires(!detail::CheapItem<In>)
  {
    return {any_, item};
  }
  // clang-format on
  /// The same for a copy of `item`.
  detail::CallStage<In, Out> call(const In& item) [[clang::lifetimebound]] {
    return {any_, detail::copy_item(item)};
  }

  /// Sends the outputs to `next`. While that is full, the workers here wait. With several stages,
  /// each gets a copy of every output, at the pace of the slowest.
  ///
  /// A stage with outputs needs this unless all its items come by `call`: an output with nowhere to
  /// go stops the supervisor with `Errc::misuse`.
  ///
  /// Fails with `Errc::misuse` if it has been called before.
  template <class... NextIns, class... NextOuts>
  void set_next(Stage<NextIns, NextOuts>&... next) {
    static_assert(sizeof...(next) > 0 && (std::is_same_v<Out, NextIns> && ...),
                  "these stages do not fit: set_next needs a Stage<A, B> and then a Stage<B, C>");
    if constexpr (sizeof...(next) == 1) {
      any_.set_next({&next.any_...}, nullptr);
    } else if constexpr (detail::is_copyable<Out>()) {
      any_.set_next({&next.any_...}, [](const void* output, void* copy) {
        static_cast<std::optional<Out>*>(copy)->emplace(*static_cast<const Out*>(output));
      });
    } else {
      static_assert(detail::never<Out>,
                    "each next stage gets a copy, and these outputs cannot be copied: write "
                    "std::shared_ptr<const T> for the output");
    }
  }

  /// Says what an item weighs, for `max_bytes` and for the `bytes` of a batch. `weigh` runs once
  /// for each item, on the injector's thread. Without it, an item weighs:
  /// - what its member `weight()` gives, which may be called under the stage's lock;
  /// - or else its size and its contents, if it is a string, a container or a buffer, also inside a
  ///   tuple, variant, optional or `unique_ptr`;
  /// - or else its `sizeof`, as views, `shared_ptr`s and other structs do.
  ///
  /// Fails with `Errc::misuse` if the stage has items or is running.
  template <class Weigh>
  void weigh_by(Weigh weigh) {
    if constexpr (std::is_invocable_r_v<std::size_t, Weigh&, const In&>) {
      any_.set_weigher([weigh = std::move(weigh)](const void* item) mutable {
        return static_cast<std::size_t>(std::invoke(weigh, *static_cast<const In*>(item)));
      });
    } else {
      static_assert(detail::never<Weigh>,
                    "weigh_by takes a function that gives an item's bytes: write [](const In& "
                    "item) { return item.body.size(); }");
    }
  }

  /// Items for which `key_of(item)` is equal are handled one at a time, in order, and their outputs
  /// keep that order. A batch may hold several items of a key, in order. Items that wait for their
  /// key take up room, but no worker.
  ///
  /// `key_of` runs under the stage's lock, so it must be quick and leave the stage alone. A key
  /// needs `std::hash` or comparisons. References and string views are copied, also inside a tuple,
  /// pair or optional. A key of your own type must not point into the item.
  ///
  /// Fails with `Errc::misuse` if the stage has items or is running. It does so too if the stage is
  /// `ordered`, where an item that waits for its key would hold up every later output.
  template <class KeyOf>
  void key_by(KeyOf key_of) {
    static_assert(
        std::is_invocable_v<KeyOf&, const In&>,
        "key_by takes a function of an item: write [](const In& item) { return item.id; }");
    any_.set_keyed_queue(std::make_unique<detail::KeyedQueue<In, KeyOf>>(std::move(key_of)));
  }

  /// Has the stage carry on after an injected item fails. `callback` runs on the worker's thread,
  /// and takes a `std::exception_ptr`. It may take an `In&` too, and is then called for each item
  /// of a failed batch. If it returns a task, the worker awaits that. If it throws, the supervisor
  /// stops.
  ///
  /// Fails with `Errc::misuse` if `callback` takes the item, the handler takes it by value, and
  /// `retry` keeps no copy. It does so too if `callback` returns a task on `RunsOn::threads`, where
  /// there is no loop to await it.
  template <class Callback>
  void on_error(Callback callback);

  /// Gives `callback` each injected item that will not be handled, because it was shed or the stage
  /// stopped. Without one, their number is logged. It is a plain function that takes an `In`, and
  /// runs on the supervisor's loop. If it throws, the supervisor stops.
  ///
  /// An item whose move throws as it leaves the queue stops the supervisor. If the move throws
  /// again on the way here, the item is destroyed, counted as dropped, and logged.
  template <class Callback>
  void on_drop(Callback callback) {
    static_assert(!detail::ReturnsWork<Callback, In&&>,
                  "on_drop runs while the stage stops, and cannot wait: write a plain function, "
                  "which may use try_inject or try_send");
    any_.check_can_configure("on_drop");
    callbacks_.on_drop = std::move(callback);
  }

  /// Calls `callback` on the supervisor's loop when a clog begins: items wait, and the present
  /// workers cannot take them. It is a plain function. If it throws, the supervisor stops.
  template <class Callback>
  void on_clogged(Callback callback) {
    static_assert(!detail::ReturnsWork<Callback>,
                  "on_clogged would hold up the supervisor if it waited: write a plain function, "
                  "which may set an Event or spawn a task");
    any_.set_on_clogged(std::move(callback));
  }

  /// Runs `callback` once, on the supervisor's loop, when the body has returned or thrown and every
  /// stage is idle. It is for what the stage has gathered, and may inject into later stages. If it
  /// returns a task, that is awaited. From then on an item for this stage is `Errc::misuse`.
  ///
  /// The stages drain again between two such callbacks, whose order follows `set_next`, and
  /// otherwise that of adding. None runs when everything is stopped, as it is if one throws.
  template <class Callback>
  void on_drain(Callback callback) {
    static_assert(std::is_invocable_v<Callback&>,
                  "on_drain takes a function without parameters: write [&]() -> leat::Task<> { "
                  "... }");
    any_.set_on_drain([kept = std::make_shared<Callback>(std::move(callback))] {
      return detail::run_callback(*kept);
    });
  }

  /// As in its options, or "unnamed".
  [[nodiscard]] const std::string& name() const noexcept { return any_.name(); }
  /// Its counts, all from one instant. Reading them does not slow the stage, and they can still be
  /// read after the supervisor has ended.
  [[nodiscard]] StageStats stats() const { return any_.stats(); }

 private:
  friend Supervisor;
  friend detail::Feeder;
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
  constexpr bool takes_only_error = std::is_invocable_v<Callback&, std::exception_ptr&>;
  if constexpr (std::disjunction_v<std::bool_constant<takes_only_error>,
                                   std::is_invocable<Callback&, std::exception_ptr&, In&>,
                                   std::is_invocable<Callback&, In&, std::exception_ptr&>>) {
    if constexpr (!takes_only_error) any_.check_keeps_items();
    if constexpr (detail::awaits_on_error<Callback, In>()) any_.check_can_await_on_error();
    callbacks_.set_on_error(std::move(callback));
  } else {
    static_assert(detail::never<Callback>,
                  "on_error takes a function of the exception: write [](std::exception_ptr error) "
                  "{ ... }, or [](std::exception_ptr error, In& item) { ... }");
  }
}

}  // namespace leat
