#include "intake.hpp"

#include <algorithm>
#include <utility>

#include <leat/runtime/log.hpp>
#include <leat/runtime/sleep.hpp>

#include "error.hpp"

namespace leat::detail::redis {

Duration round_time(const ConsumerOptions& options) noexcept {
  return std::clamp<Duration>(options.reclaim_after / 4, Milliseconds(1), std::chrono::seconds(1));
}

Task<Intake::Batch> Intake::next(std::size_t most) {
  Result<Batch> batch = co_await attempt(try_next(most));
  if (batch) {
    failures_in_a_row_ = 0;
    co_return *std::move(batch);
  }

  const std::error_code code = batch.error();
  if (code == RedisErrc::no_group) {
    if (group_seen_) log::warning("{}; making the group again", batch.message());
    group_missing_ = true;
  } else if (is_transient(code) || code == Errc::too_large) {
    retry_log_.warn(batch.failure());
    co_await sleep(retry_pause(pauses, ++failures_in_a_row_));
  } else {
    batch.failure().raise();
  }
  // The entries of a reply that was lost or too large are pending under our name.
  sweep_ = Sweep{Whose::own};
  co_return Batch();
}

Task<Intake::Batch> Intake::try_next(std::size_t most) {
  // Only when it is known to be missing: a server that is full refuses XGROUP, and needs us most.
  if (group_missing_) {
    // A group that has vanished must not skip what was added since.
    const std::string start = group_seen_ ? "0" : options_.start;
    co_await group_.create(start);
    group_missing_ = false;
  }
  if (may_reclaim() && !sweep_ && now() >= next_sweep_) {
    if (now() >= next_removal_) co_await remove_dead_consumers();
    sweep_ = Sweep{Whose::idle};
  }

  Batch batch;
  if (sweep_) {
    batch.claimed = co_await sweep_page(most);
  } else {
    const Duration block = std::min<Duration>(
        {longest_block, round_time(options_), group_.reading_router().options().timeout / 4});
    batch.fresh = co_await group_.read(most, std::chrono::ceil<Milliseconds>(block));
  }
  group_seen_ = true;
  co_return batch;
}

Task<std::vector<Pending>> Intake::sweep_page(std::size_t most) {
  constexpr std::size_t page_size = 256;
  const Whose whose = sweep_->whose;
  std::vector<Pending> page = co_await group_.list(whose, sweep_->after, page_size);
  // The listing may have come through a new connection.
  if (whose == Whose::idle && !may_reclaim()) page.clear();

  std::vector<Pending> wanted;
  for (const Pending& pending : page) {
    if (wanted.size() == most) break;
    sweep_->after = pending.id;
    if (!held_.contains(pending.id)) wanted.push_back(pending);
  }
  if (page.size() < page_size && wanted.size() < most) {
    sweep_.reset();
    next_sweep_ = now() + round_time(options_);
  }
  if (wanted.empty()) co_return wanted;
  co_return co_await claim(std::move(wanted));
}

// The server checks the idle time again, so an entry that was renewed or claimed since it was
// listed stays where it is. That covers a server which has stalled, too: the renewals that piled
// up meanwhile are carried out before this, which comes a round trip later.
Task<std::vector<Pending>> Intake::claim(std::vector<Pending> wanted) {
  Ids ids;
  Milliseconds idle = std::chrono::ceil<Milliseconds>(options_.reclaim_after);
  for (const Pending& pending : wanted) {
    ids.push_back(pending.id);
    idle = std::min(idle, pending.idle);
  }
  Ids claimed = co_await group_.claim(ids, idle);
  std::ranges::sort(claimed);
  std::erase_if(wanted, [&](const Pending& pending) {
    return !std::ranges::binary_search(claimed, pending.id);
  });
  co_return wanted;
}

// Redis keeps a name for ever, and a consumer in a container often has a new one at each start.
Task<> Intake::remove_dead_consumers() {
  // Long enough for whoever watches the group to see that a consumer has gone silent.
  const Duration idle = Delay(10.0 * options_.reclaim_after).length;
  next_removal_ = Delay(idle).after(now());
  co_await group_.remove_idle_consumers(idle);
}

// The time for which a server was away counts as idle time. So a new connection is no ground for
// claiming until the other consumers have had the time to notice, reconnect and renew.
bool Intake::may_reclaim() {
  const Router& router = group_.reading_router();
  const std::uint64_t connection = router.changes_of_connection();
  if (std::exchange(connection_, connection) != connection) connected_at_ = now();
  const Duration to_notice = std::min(options_.reclaim_after, router.options().timeout);
  return now() - connected_at_ - 3 * pauses.max_backoff >= to_notice;
}

}  // namespace leat::detail::redis
