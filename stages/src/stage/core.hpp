#pragma once

// A stage's logic, compiled once for all types. Three parties use it, each through calls of its
// own: injectors (intake.cpp), workers (dispatch.cpp and accounting.cpp) and the supervisor
// (control.cpp). They change it through a `Locked`, which draws every consequence when it is
// released (settle.cpp), so none of them has to foresee any. Only the fast path, as far as that has
// been allowed, goes without. The core counts and reports. It never decides on a number of workers.
//
// Invariants:
// - Every accepted item is in the backlog, or with a worker or the sequencer, or is counted as
//   done, failed or dropped.
// - No worker is idle while there is work that it may take, unless another is coming that will take
//   the work or wake it.
// - Only a supervisor holds the locks of two stages at once, and then through a `LockedSet`.
// - No user code runs under the lock, but for `key_by`, the moves of items and their `weight()`.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <leat/runtime/event.hpp>
#include <leat/stages/detail/any_stage.hpp>

#include "metrics/meter.hpp"
#include "stage/backlog.hpp"
#include "stage/batcher.hpp"
#include "stage/hold_off.hpp"
#include "stage/sample_log.hpp"
#include "stage/sequencer.hpp"
#include "stage/snapshot.hpp"
#include "stage/workers.hpp"

namespace leat::detail {

class Supervision;

class StageCore {
 public:
  class Locked;

  /// Fails with `Errc::misuse` if the options make no sense.
  StageCore(AnyStage& stage, StageOptions options, HandlerInfo handler);

  [[nodiscard]] AnyStage& stage() const noexcept { return stage_; }
  [[nodiscard]] const StageOptions& options() const noexcept { return options_; }
  [[nodiscard]] const HandlerInfo& handler() const noexcept { return handler_; }
  [[nodiscard]] bool on_threads() const noexcept { return options_.runs_on == RunsOn::threads; }
  [[nodiscard]] bool may_wait() const noexcept { return handler_.is_coroutine || on_threads(); }
  /// Whether a caller that gives up cancels the handler. A batch is others' work too.
  [[nodiscard]] bool lets_callers_interrupt() const noexcept {
    return handler_.is_coroutine && !handler_.batched;
  }
  /// "stage 'name'"
  [[nodiscard]] const std::string& title() const noexcept { return title_; }
  /// "stage 'name': problem"
  [[nodiscard]] Error error(std::error_code code, std::string_view problem) const;
  [[nodiscard]] bool is_interruption(const std::exception_ptr& exception) const noexcept;
  /// Whether an item is still whole after its handler has failed.
  [[nodiscard]] bool keeps_items() const noexcept;
  [[nodiscard]] const Error& timeout_error() const noexcept { return timeout_error_; }
  [[nodiscard]] StageStats stats();

  // For setting up. See `AnyStage`.
  void check_can_configure(std::string_view call) const;
  void set_keyed_queue(std::unique_ptr<Queue> queue);
  void set_on_clogged(std::function<void()> callback) { on_clogged_ = std::move(callback); }
  [[nodiscard]] const std::function<void()>& on_clogged() const noexcept { return on_clogged_; }
  void set_weigher(std::function<std::size_t(const void*)> weigh);
  void set_on_drain(std::function<Task<>()> callback) { on_drain_ = std::move(callback); }
  [[nodiscard]] const std::function<Task<>()>& on_drain() const noexcept { return on_drain_; }

  // For injectors. See `AnyStage`.
  AnyStage::Offer offer(void* item, std::optional<std::size_t>& weight);
  bool try_inject(void* item);
  bool start(StageRequest& request);
  void abandon(void* item) noexcept;

  // For workers.

  enum class Step {
    handle,   ///< Run the handler over the inputs.
    deliver,  ///< Pass on outputs whose turn has come.
    wait,     ///< The fiber has been parked or queued. Ask again when it resumes.
    leave,
  };

  /// Accounts for what the worker has finished, and says what it does next. A worker that
  /// `must_yield` gives the loop's other tasks a turn before it takes more.
  Step next_step(WorkerRecord& worker, bool must_yield);
  /// See `AnyStage`.
  bool finish_and_take_fast(WorkerRecord& record);
  /// Whether outputs wait for their turn, and so are passed on by a step of their own.
  [[nodiscard]] bool keeps_order() const noexcept { return sequencer_.has_value(); }
  /// Answers the worker's callers now, since its other outputs have to wait for room.
  void note_handled(WorkerRecord& worker) noexcept;
  /// The worker's handler has had to wait for something.
  void note_suspended(WorkerRecord& worker) noexcept;
  /// One of the worker's injections has begun, or ceased, to wait for room.
  void note_blocked(WorkerRecord& worker) noexcept;
  void note_unblocked(WorkerRecord& worker) noexcept;
  /// What a thread has found out about its handler. See `Snapshot::computing`.
  void note_computing(double part) noexcept;
  /// The worker's backend has said that it is overloaded. Safe from any thread.
  void note_overload(WorkerRecord& record, std::optional<Duration> delay) noexcept;
  /// Does all that could fail when the stage takes over what the worker sets aside.
  void prepare_to_postpone(const WorkerRecord& record);
  /// Empty in a stage that does not weigh its items.
  [[nodiscard]] std::optional<std::size_t> weigh(const void* item) const;
  [[nodiscard]] std::uint64_t count_done() noexcept;
  /// Set once the stage has closed, when a worker that is still being made is no longer wanted.
  [[nodiscard]] Event& closed() noexcept { return closed_; }
  /// Tells the stage how the handler from a `per_worker` factory wants its batches.
  void adopt_batching(BatchOptions options);
  /// True if the worker had not come to the queue yet, and the stage can go on without it.
  bool excuse_failure(WorkerRecord& worker, const Error& error) noexcept;
  /// Accounts for whatever the worker still holds. Its record is then no longer the caller's.
  void dismiss(WorkerRecord& worker) noexcept;

  // For the supervisor.

  [[nodiscard]] Supervision* supervisor() const noexcept { return supervisor_; }
  void set_supervisor(Supervision* supervisor) noexcept { supervisor_ = supervisor; }
  /// Fails if the stage has a supervisor already, or has stopped.
  void check_unsupervised() const;
  /// Makes the stage run on this loop, or on all. It has no workers yet.
  void open(Event& wake_supervisor);
  /// Exchanges the stage's samples for `samples`. Nothing is watched until the next `apply`.
  Snapshot snapshot(std::vector<Sample>& samples) noexcept;
  void apply(const Decision& decision) noexcept;
  /// Counts a worker, whose task the caller must start, and whom that must `dismiss`.
  WorkerRecord& add_worker();
  /// The most workers that were active at once since the last scan.
  std::size_t scan() noexcept;
  /// Whether no handler is seen to wait for time or for I/O. It sees only those on this loop.
  [[nodiscard]] bool waits_only_for_tasks() noexcept;
  /// Lets a batch go out if it will have lingered by `time`. Otherwise returns when it will have.
  TimePoint flush_batch(TimePoint time) noexcept;
  /// Lets the retries run that are due at `time`, and ends a hold-off that is over. Returns when
  /// there is more of that to do.
  TimePoint end_pauses(TimePoint time) noexcept;
  [[nodiscard]] bool has_yet_to_run_on_drain() const noexcept { return on_drain_ && !sealed_; }
  /// In a stage that sheds: since when the oldest item or call has waited.
  [[nodiscard]] std::optional<TimePoint> oldest() noexcept;
  /// Fails the calls that have waited since `time`, and moves such items to `carrier`; with no
  /// time, all items. Returns how many items left the queue.
  std::size_t evict(Worker& carrier, std::optional<TimePoint> time) noexcept;
  /// From now on, a handler that is refused by a closed stage has not failed.
  /// Relaxed is enough: whoever is refused has taken that stage's lock since.
  void expect_stop() noexcept { stopping_.store(true, std::memory_order_relaxed); }
  /// Once it is closed and has no workers: accounts for the outputs that never had their turn, and
  /// gives the workers that were stopped with inputs left.
  std::list<WorkerRecord> finish() noexcept;

 private:
  friend CallRequest;
  friend StageRequest;
  friend WorkerRecord;

  enum class Phase : std::uint8_t {
    waiting,
    running,
    /// A worker has died, and the supervisor will stop when it hears of that. Until then nothing is
    /// taken or passed on, which would leave a gap in the order of a key or of the outputs.
    halted,
    closed,
  };

  /// Who has changed the stage. The supervisor has no need to hear of its own changes, and those of
  /// a worker whose handler is a coroutine come an item at a time: see `Urgency`.
  enum class By : std::uint8_t { anybody, coroutine_worker, supervisor };

  /// How the work compares with the workers, in what one of them takes at once.
  struct Demand {
    Queue::Counts queue;
    /// What workers could take now, and that with what waiting injectors would add.
    std::size_t ready;
    std::size_t waiting;
    /// The workers that hold nothing, as far as the limit lets them take something.
    std::size_t available;
  };

  // core.cpp
  void use_batching(BatchOptions batch);
  void decide_on_weighing();
  [[nodiscard]] HeldBack held_back() const noexcept;

  // settle.cpp
  [[nodiscard]] bool is_pausing() const noexcept {
    return !backlog_.retries().empty() || !hold_off_.is_quiet() || overloaded_workers_ > 0;
  }
  [[nodiscard]] std::size_t batches_in(const Queue::Counts& queue) const noexcept;
  [[nodiscard]] std::size_t limit() const noexcept;
  [[nodiscard]] std::size_t in_flight() const noexcept;
  [[nodiscard]] std::size_t fresh_in(const Queue::Counts& queue) const noexcept;
  [[nodiscard]] std::size_t ready_in(const Queue::Counts& queue) const noexcept;
  [[nodiscard]] Demand demand() const noexcept;
  [[nodiscard]] Facts facts_of(const Demand& demand) const noexcept;
  [[nodiscard]] bool handlers_limit_flow() const noexcept;
  [[nodiscard]] std::size_t spoken_for() const noexcept;
  [[nodiscard]] bool can_wake_worker() const noexcept;
  void count_fast_path() noexcept;
  void settle(By by) noexcept;
  void settle_arrival(By by) noexcept;
  [[nodiscard]] Urgency urgency_after(By by) const noexcept;
  [[nodiscard]] By by_its_worker() const noexcept {
    return handler_.is_coroutine ? By::coroutine_worker : By::anybody;
  }
  void allow_quiet_arrivals(std::size_t count) noexcept;
  void track_batch() noexcept;
  void tell_supervisor(const Demand& demand, bool by_supervisor) noexcept;
  [[nodiscard]] std::size_t count_quiet_arrivals(const Demand& demand) const noexcept;
  [[nodiscard]] std::size_t allowed_fast_takes() const noexcept;

  // intake.cpp
  [[nodiscard]] bool is_open() const noexcept;
  [[nodiscard]] Error why_not_open() const;
  bool enter(StageRequest& request);

  // dispatch.cpp
  Step choose_step(WorkerRecord& worker, bool must_yield, std::size_t room);
  [[nodiscard]] bool is_chasing_a_thread(const WorkerRecord& record) const noexcept;
  [[nodiscard]] bool may_look_again(const WorkerRecord& worker) const noexcept;
  [[nodiscard]] bool may_take_fast(const WorkerRecord& record) noexcept;
  [[nodiscard]] std::size_t room_ahead() const noexcept;
  [[nodiscard]] std::size_t how_many_to_take(std::size_t room) const noexcept;
  void begin_handling(WorkerRecord& record) noexcept;

  // accounting.cpp
  void end_handling(WorkerRecord& record) noexcept;
  void sample_instant_failure(WorkerRecord& record) noexcept;
  void measure(WorkerRecord& record, std::size_t count, std::size_t unhandled) noexcept;
  void end_delivery(WorkerRecord& record) noexcept;
  void account_for(Sequencer::Counts left) noexcept;

  // postponing.cpp
  [[nodiscard]] bool may_overtake_retries() const noexcept;
  [[nodiscard]] std::size_t ready_with_retries(std::size_t fresh) const noexcept;
  [[nodiscard]] bool is_turn_of_a_retry() const noexcept;
  void take_retry(WorkerRecord& record);
  void end_spent_chains() noexcept;
  void file_retries(WorkerRecord& record) noexcept;
  void answer_unwanted_calls(WorkerRecord& record) noexcept;
  void track_overload(const WorkerRecord& record, bool was_cut_short) noexcept;

  AnyStage& stage_;
  const StageOptions options_;
  const HandlerInfo handler_;
  const std::string title_;
  const std::string waits_for_answer_;
  /// Only a handler that cannot wait gets several items at once: one that did would hold them up.
  /// So would an item that is tried again, in a stage that keeps any order.
  bool takes_bursts_;
  const bool passes_over_calls_;
  /// Whether a worker may take its next item by the fast path, while nothing else happens.
  bool takes_fast_;
  std::function<void()> on_clogged_;
  std::function<Task<>()> on_drain_;
  Error timeout_error_;
  /// False if the items cannot reach a bound in bytes, so that there is no need to weigh them.
  bool weighs_ = false;
  std::function<std::size_t(const void*)> weigher_;

  Supervision* supervisor_ = nullptr;
  Phase phase_ = Phase::waiting;
  /// Whether its `on_drain` has begun.
  bool sealed_ = false;
  /// The supervisor's loop, while it runs the stage.
  Home* home_ = nullptr;
  std::atomic<bool> stopping_{false};
  Event closed_;

  Backlog backlog_;
  Workers workers_;
  std::optional<Batcher> batcher_;
  std::optional<Sequencer> sequencer_;
  HoldOff hold_off_;
  /// The active workers that have been told of an overload.
  std::size_t overloaded_workers_ = 0;
  std::size_t limit_ = options_.max_workers;
  std::optional<std::size_t> permits_;
  bool is_flooded_ = false;
  /// Whether the last worker to finish was held up by waiting for room in a stage.
  bool lately_held_up_ = false;
  /// How many more items may arrive with no consequence to draw.
  std::size_t quiet_arrivals_ = 0;
  /// What the fast path was last allowed.
  std::size_t fast_pushes_allowed_ = 0;
  std::size_t fast_bytes_allowed_ = 0;
  std::size_t fast_takes_allowed_ = 0;

  /// The unfinished requests of workers, and each stage of this supervisor that has ever made one.
  List<Dependence> dependents_;
  std::vector<StageCore*> dependent_stages_;

  /// The backlog counts what it accepts, and what it drops itself.
  struct {
    std::uint64_t done = 0;
    std::uint64_t failed = 0;
    std::uint64_t dropped = 0;
    std::uint64_t refused = 0;
  } totals_;
  Meter meter_;
  SampleLog samples_;
  double computing_ = 0;
  bool computing_is_fresh_ = false;

  /// What the supervisor has asked to hear of, and what it has yet to read.
  struct {
    Event* wake = nullptr;
    bool woken = false;
    Facts watch = 0;
    Facts seen = 0;
    std::size_t peak_demand = 0;
    Error start_error;
  } news_;
};

/// Holds a stage's lock, and settles the stage when it is released: it admits waiting injectors,
/// wakes workers, sets what the fast path may do, and wakes the supervisor if that wants to know.
class [[nodiscard]] StageCore::Locked {
 public:
  using By = StageCore::By;

  explicit Locked(StageCore& core, By by = By::anybody) noexcept
      : core_(core), guard_(core.stage_.lock_), by_(by) {
    core_.count_fast_path();
  }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { only_an_arrival_ ? core_.settle_arrival(by_) : core_.settle(by_); }

  /// Says that one item has entered the queue and nothing else has changed, which is less to
  /// settle.
  void note_only_an_arrival() noexcept { only_an_arrival_ = true; }

  // For the supervisor, when it has to see several stages at one instant.

  [[nodiscard]] StageCore& core() const noexcept { return core_; }
  [[nodiscard]] bool is_idle() const noexcept;
  [[nodiscard]] bool is_drained() const noexcept;
  /// Refuses all further items, and has the workers leave.
  void close() noexcept;
  /// Refuses all further items, since its `on_drain` is about to run.
  void seal() noexcept { core_.sealed_ = true; }
  /// Whether a worker has died, so that the supervisor is about to stop.
  [[nodiscard]] bool is_halted() const noexcept { return core_.phase_ == Phase::halted; }

  [[nodiscard]] List<Dependence>& dependents() const noexcept { return core_.dependents_; }
  [[nodiscard]] const std::vector<StageCore*>& dependent_stages() const noexcept {
    return core_.dependent_stages_;
  }
  [[nodiscard]] std::size_t active() const noexcept { return core_.workers_.active(); }
  void note_shared_cycle() noexcept { core_.news_.seen |= fact::on_shared_cycle; }
  /// Whether it has work that `max_workers` leaves a worker for.
  [[nodiscard]] bool could_start_more() const noexcept;
  /// How far the queue is over its capacity, if injectors wait for room in it.
  [[nodiscard]] std::optional<std::size_t> excess() const noexcept;
  /// Accepts the item of a worker that waits in a cycle. That worker's stage must be locked too.
  void admit_over_capacity(StageRequest& request) noexcept;
  void fail(CallRequest& call, const Error& error) noexcept { core_.backlog_.fail(call, error); }

 private:
  StageCore& core_;
  Guard guard_;
  By by_;
  bool only_an_arrival_ = false;
};

}  // namespace leat::detail
