#include "worker.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/log.hpp>
#include <leat/runtime/overloaded.hpp>
#include <leat/runtime/shield.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/timeout.hpp>
#include <leat/runtime/when.hpp>

namespace leat::detail::redis {
namespace {

/// How long a consumer that is stopping waits for the server, at each of its last two steps.
constexpr Duration wait_at_stop = 4 * Intake::longest_block;

/// How soon a consumer notices that a full stage has made room without finishing anything.
constexpr Milliseconds room_poll(10);

/// The wait after an entry has failed so many times, the last time with `outcome`.
Duration pause_after(const Result<>& outcome, std::size_t failures, Duration first) {
  constexpr std::size_t most_doublings = 6;
  const Overloaded* const refusal = as_overloaded(outcome.exception());
  return retry_pause({.backoff = first, .max_backoff = Duration::max()},
                     std::min(failures, most_doublings + 1),
                     refusal != nullptr ? refusal->delay() : std::nullopt);
}

}  // namespace

Worker::Worker(const Options& server, ConsumerOptions options)
    : options_(std::move(options)), group_(server, options_) {}

Task<> Worker::run(Handler handler) {
  if (!handler || handler_)
    fail(Errc::misuse, "redis::Consumer::run takes a handler, and runs once");
  handler_ = std::move(handler);
  co_await finally(when_any(work(), renew_held(), sleep_until(grace_)), hand_back_held());
}

void Worker::stop(Delay grace) noexcept {
  stopping_.set();
  room_.set();
  grace_.reset(std::min(grace_.time(), grace.after(now())));
}

Task<> Worker::work() {
  // A read is left to finish if it can. Its entries would otherwise wait to be reclaimed.
  const auto give_up_reading = [this]() -> Task<> {
    co_await stopping_.wait();
    co_await sleep(wait_at_stop);
  };
  co_await with_scope(
      [&](Scope& scope) -> Task<> { co_await when_any(take_in(scope), give_up_reading); });
}

Task<> Worker::take_in(Scope& scope) {
  while (!stopping_.is_set()) {
    // To tell bad entries from an outage may take new ones, even when there is no room for them.
    const std::size_t limit = options_.max_held;
    const bool needs_one_more = outage_.is_in_doubt() && limit > 1 && held_.size() == limit;
    const std::size_t room = needs_one_more ? 1 : limit - std::min(limit, held_.size());
    if (outage_.excuses_failures() || (outage_.is_suspected() && room > 0)) {
      co_await probe_with_unread(scope);
    } else if (const std::size_t size = read_size_.next(room); size > 0) {
      Intake::Batch batch = co_await intake_.next(size);
      read_size_.note_read(size, start(scope, std::move(batch), std::nullopt));
      // The new tasks get as far as their stage before the next size is chosen.
      co_await yield();
    } else {
      room_.reset();
      co_await timeout(room > 0 ? Duration(room_poll) : Duration::max(), room_.wait());
    }
  }
}

Task<> Worker::probe_with_unread(Scope& scope) {
  auto [probe, stopped] = co_await when_any(outage_.probe_with_unread(), stopping_.wait());
  if (!probe || !*probe || stopping_.is_set()) co_return;
  Intake::Batch batch = co_await intake_.next(1);
  // One that was claimed waits for a turn of its own.
  if (!batch.claimed.empty()) outage_.pause_probes();
  start(scope, std::move(batch), std::move(*probe));
}

/// Gives each entry its task, and says how many there were.
std::size_t Worker::start(Scope& scope, Intake::Batch batch, Outage::Probe probe) {
  for (Pending& pending : batch.claimed) {
    scope.spawn(&Worker::resume, this, held_.emplace(std::move(pending.id), pending.deliveries));
  }
  for (Entry& entry : batch.fresh) {
    const auto place = held_.emplace(entry.id, 0);
    scope.spawn(&Worker::handle, this, place, std::move(entry), std::exchange(probe, std::nullopt));
  }
  return batch.claimed.size() + batch.fresh.size();
}

Task<> Worker::renew_held() {
  while (true) {
    co_await sleep(round_time(options_));
    Ids ids;
    for (const auto& [id, deliveries] : held_) ids.push_back(id);
    if (!ids.empty()) co_await group_.renew(std::move(ids));
  }
}

// Being interrupted is not an entry's fault, so this delivery is not counted.
Task<> Worker::hand_back_held() {
  if (held_.empty()) co_return;
  const auto hand_back = [this](const Held::value_type& entry) {
    return group_.hand_back(entry.first, entry.second);
  };
  const auto outcome = co_await timeout(wait_at_stop, attempt(when_all(held_, hand_back)));
  if (outcome.timed_out() || !outcome.value()) {
    log::warning("redis stream {}: {} entries could not be handed back, and wait to be reclaimed",
                 options_.stream, held_.size());
  }
}

/// Takes up an entry whose last consumer did not finish it.
Task<> Worker::resume(Held::iterator place) {
  const auto& [id, deliveries] = *place;
  // An entry that kills its consumer takes down all that are held with it. From halfway to the
  // limit they are counted and run one at a time, so that only the culprit reaches it.
  Semaphore::Permit turn;
  if (deliveries >= options_.max_deliveries / 2) turn = co_await suspect_turn_.acquire();

  Result<std::optional<Entry>> entry = co_await attempt(group_.fetch(id, deliveries + 1));
  if (entry.error() == Errc::too_large) {
    const Entry without_fields{id, {}};
    co_await move_to_dead_letters(place, without_fields, entry.message());
  } else if (!*entry) {
    co_await release(place);
  } else if (deliveries >= std::min(options_.max_deliveries, most_deliveries)) {
    co_await move_to_dead_letters(place, **entry,
                                  fmt::format("unfinished after {} deliveries", deliveries));
  } else {
    Outage::Probe probe;
    if (outage_.is_suspected()) {
      probe = co_await await_next_try(Duration::zero());
      if (stopping_.is_set()) co_return;
    }
    co_await handle(place, std::move(**entry), std::move(probe));
  }
}

Task<> Worker::handle(Held::iterator place, Entry entry, Outage::Probe probe) {
  History history{.patience = options_.reclaim_after};
  while (true) {
    const Result<> outcome = co_await try_once(entry, history, std::exchange(probe, std::nullopt));
    if (outcome) break;
    if (history.failures == options_.max_attempts) {
      co_await move_to_dead_letters(place, entry, outcome.message());
      co_return;
    }
    log::info("redis stream {}: entry {} failed: {}", options_.stream, entry.id, outcome.message());
    probe = co_await await_next_try(pause_after(outcome, history.failures, options_.retry_delay));
    if (stopping_.is_set()) co_return;
  }
  co_await release(place);
}

/// Runs the handler, and counts a failure that may be the entry's fault.
Task<Result<>> Worker::try_once(const Entry& entry, History& history, Outage::Probe probe) {
  const bool is_last = history.failures + 1 == options_.max_attempts;
  const bool must_be_alone = is_last && history.has_failed && !outage_.excuses_failures();
  std::optional<AttemptLock::Guard> turn;
  if (must_be_alone) {
    turn = co_await attempts_.lock_alone(history.patience);
  } else {
    turn = co_await attempts_.lock_shared();
  }
  std::optional<AttemptLock::Running> running(attempts_);

  const bool excused = outage_.excuses_failures();
  const bool is_only_entry = held_.size() == 1;
  const std::uint64_t server_outages = group_.outages();
  const Outage::Attempt number = outage_.begin_attempt();
  const ReadSize::Watch watch(read_size_);
  Result<> outcome;
  if (must_be_alone || probe) {
    outcome = co_await run_with_patience(entry, history.patience, *turn, probe);
  } else {
    outcome = co_await attempt([&] { return handler_(entry); });
  }
  if (outcome) {
    outage_.note_success(number);
    co_return outcome;
  }

  const bool was_alone =
      (must_be_alone || is_only_entry) && running->began_alone() && outage_.is_latest(number);
  if (probe) outage_.pause_probes();
  probe.reset();
  running.reset();
  turn.reset();
  // A failure says nothing about the entry if it was shed, or if the server was away meanwhile.
  if (outcome.error() == Errc::overloaded) co_return outcome;
  history.has_failed = true;
  outage_.note_failure(number, history.outage_record);
  co_await group_.await_server();
  if (excused || group_.outages() != server_outages) co_return outcome;

  if (is_last && was_alone) outage_.review();
  if (!is_last || (was_alone && !outage_.excuses_failures())) ++history.failures;
  co_return outcome;
}

/// Runs the handler for an attempt that holds others up, and lets those go on after `patience`.
Task<Result<>> Worker::run_with_patience(const Entry& entry, Duration& patience,
                                         AttemptLock::Guard& turn, Outage::Probe& probe) {
  const auto call_handler = [&] { return handler_(entry); };
  const auto let_others_run = [&]() -> Task<> {
    co_await sleep(patience);
    patience = doubled(patience);
    turn.unlock();
    probe.reset();
    co_await sleep(Duration::max());
  };
  auto ends = co_await when_any(attempt(call_handler), let_others_run);
  co_return std::move(*std::get<0>(ends));
}

/// Waits for `pause`, and in an outage for the turn to probe. Stopping cuts both short.
Task<Outage::Probe> Worker::await_next_try(Duration pause) {
  const auto wait = [&]() -> Task<Outage::Probe> {
    co_await sleep(pause);
    outage_.review();
    if (outage_.is_suspected() || outage_.is_in_doubt()) room_.set();
    co_return co_await outage_.probe_with_held();
  };
  auto [stopped, probe] = co_await when_any(stopping_.wait(), wait);
  co_return probe ? std::move(*probe) : std::nullopt;
}

Task<> Worker::move_to_dead_letters(Held::iterator place, const Entry& entry, std::string reason) {
  // One after the other, and not in a pipeline or MULTI: either would acknowledge the entry even
  // if the dead letter were refused.
  co_await group_.add_dead_letter(entry, reason);
  log::warning("redis stream {}: entry {} has gone to {}: {}", options_.stream, entry.id,
               options_.dead_letters, reason);
  co_await release(place);
}

Task<> Worker::release(Held::iterator place) {
  co_await group_.acknowledge(place->first);
  held_.erase(place);
  room_.set();
}

}  // namespace leat::detail::redis
