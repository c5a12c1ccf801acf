#pragma once

#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include <leat/runtime/detail/launch.hpp>
#include <leat/stages/report.hpp>
#include <leat/stages/stage.hpp>

namespace leat {

namespace detail {
class Supervision;
}

/// Runs stages, and tunes their worker counts. Each decision is logged at the level `debug`, with
/// its reason.
class Supervisor {
 public:
  /// Borrows the stages, which must outlive `run`. None has a worker before that.
  ///
  /// Fails with `Errc::misuse` if a stage already belongs to a supervisor, or if `scan_interval` is
  /// not longer than zero.
  template <class... Ins, class... Outs>
  explicit Supervisor(const SupervisorOptions& options, Stage<Ins, Outs>&... stages)
      : Supervisor(options, std::vector<detail::AnyStage*>{&stages.any_...}) {}

  /// The same with the default options.
  template <class... Ins, class... Outs>
  explicit Supervisor(Stage<Ins, Outs>&... stages) : Supervisor(SupervisorOptions{}, stages...) {}

  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  /// Drops what was queued for a `run` that never came. During `run`, it ends the process.
  ~Supervisor();

  /// Adds a stage, which must outlive `run`: before that, or during it from its loop.
  /// Fails as the constructor does, and with `Errc::closed` once `run` has ended.
  template <class In, class Out>
  void add(Stage<In, Out>& stage) {
    add(stage.any_);
  }

  /// Puts stages that use one backend under one ceiling, which bounds their busy workers together
  /// and follows what they do to it. They can exceed it for a moment, since a stage whose share is
  /// cut first finishes what it holds.
  ///
  /// Fails with `Errc::misuse` once `run` has begun, and for a stage that is not this supervisor's,
  /// that shares a ceiling already, or that has `Tuning::classic` and so no ceiling.
  template <class... Ins, class... Outs>
  void share_ceiling(Stage<Ins, Outs>&... stages) {
    share_ceiling(std::vector<detail::AnyStage*>{&stages.any_...});
  }

  /// Runs the stages while `body` runs, then *drains* them: it waits until none has work, closes
  /// them and joins their workers. `body` is a function without parameters, or an awaitable. Gives
  /// its result. If it throws, the stages still drain, and then that is rethrown.
  ///
  /// The body's locals are gone before the drain, so declare what handlers use outside it. For a
  /// graceful stop, wait for the signal inside the body.
  ///
  /// These *stop everything* instead, and their exception is rethrown:
  /// - a handler throws for an injected item, and its stage has no `on_error`;
  /// - a callback throws;
  /// - a stage has no worker, and none can be started.
  ///
  /// Handlers are then cancelled, injectors and callers that wait fail with `Errc::closed`, and
  /// queued items go to `on_drop`. Interrupted handlers and undelivered outputs count as dropped.
  ///
  /// Cancellation: stops everything in the same way.
  ///
  /// A supervisor runs once, and its stages stay closed afterwards. A second run is `Errc::misuse`.
  template <class Body>
  auto run(Body&& body) [[clang::lifetimebound]] {
    return run_with_result(detail::to_operation(std::forward<Body>(body)));
  }

  /// The stages and the loops now: before, during or after `run`. Safe from any thread.
  [[nodiscard]] Report report() const;

 private:
  Supervisor(const SupervisorOptions& options, const std::vector<detail::AnyStage*>& stages);
  void add(detail::AnyStage& stage);
  void share_ceiling(const std::vector<detail::AnyStage*>& stages);
  Task<> supervise(Task<> body);

  template <class Op, class T>
  static Task<> run_body(Op& body, detail::Slot<T>& result) {
    if constexpr (std::is_void_v<T>) {
      co_await std::move(body);
    } else {
      result.put(co_await std::move(body));
    }
  }

  template <class Op, class T = detail::ValueOf<Op>>
  Task<T> run_with_result(Op body) {
    detail::Slot<T> result;
    co_await supervise(run_body(body, result));
    co_return result.take();
  }

  std::unique_ptr<detail::Supervision> supervision_;
};

}  // namespace leat
