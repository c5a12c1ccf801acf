#include "worker.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/log.hpp>
#include <leat/runtime/shield.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/timeout.hpp>
#include <leat/runtime/when.hpp>

namespace leat::detail::redis {
namespace {

/// How long a consumer that is stopping waits for the server, at each of its last two steps.
constexpr Duration parting_patience = 4 * Intake::longest_block;

/// The wait after an entry has failed so many times.
Delay retry_delay(const ConsumerOptions& options, std::size_t failures) {
  const std::size_t doublings = std::clamp<std::size_t>(failures, 1, 7) - 1;
  return std::chrono::duration<double>(options.retry_delay) * (1 << doublings);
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
    co_await sleep(parting_patience);
  };
  co_await with_scope(
      [&](Scope& scope) -> Task<> { co_await when_any(take_in(scope), give_up_reading); });
}

Task<> Worker::take_in(Scope& scope) {
  while (!stopping_.is_set()) {
    if (held_.size() >= options_.max_held) {
      room_.reset();
      co_await room_.wait();
      continue;
    }
    Intake::Batch batch = co_await intake_.next(options_.max_held - held_.size());
    for (Pending& pending : batch.claimed) {
      scope.spawn(&Worker::resume, this, held_.emplace(std::move(pending.id), pending.deliveries));
    }
    for (Entry& entry : batch.fresh) {
      const auto place = held_.emplace(entry.id, 0);
      scope.spawn(&Worker::handle, this, place, std::move(entry));
    }
  }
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
  const auto outcome = co_await timeout(parting_patience, attempt(when_all(held_, hand_back)));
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
    co_await bury(place, without_fields, entry.message());
  } else if (!*entry) {
    co_await release(place);
  } else if (deliveries >= options_.max_deliveries) {
    co_await bury(place, **entry, fmt::format("unfinished after {} deliveries", deliveries));
  } else {
    co_await handle(place, std::move(**entry));
  }
}

Task<> Worker::handle(Held::iterator place, Entry entry) {
  const auto call_handler = [&] { return handler_(entry); };
  std::size_t failures = 0;
  while (true) {
    const std::uint64_t outages = group_.outages();
    const Result<> outcome = co_await attempt(call_handler);
    if (outcome) break;

    // A failure says nothing about the entry if it was shed, or if the server was away meanwhile.
    co_await group_.await_server();
    if (outcome.error() != Errc::overloaded && group_.outages() == outages) ++failures;
    if (failures == options_.max_attempts) {
      co_await bury(place, entry, outcome.message());
      co_return;
    }
    log::info("redis stream {}: entry {} failed: {}", options_.stream, entry.id, outcome.message());
    co_await timeout(retry_delay(options_, failures), stopping_.wait());
    if (stopping_.is_set()) co_return;
  }
  co_await release(place);
}

Task<> Worker::bury(Held::iterator place, const Entry& entry, std::string reason) {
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
