#include "outage.hpp"

#include <algorithm>
#include <utility>

#include <leat/runtime/log.hpp>
#include <leat/runtime/retry_options.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/when.hpp>

namespace leat::detail::redis {

void Outage::note_success(Attempt attempt) {
  // The success of a slow attempt from before shows that there was no outage at all.
  const bool is_probe = since_ && attempt >= first_probe_;
  for (auto place = unexplained_.begin(); place != unexplained_.end();) {
    EntryRecord& entry = *place;
    ++place;
    if (entry.failed_in_ > attempt) continue;
    entry.explained_ = !is_probe || std::exchange(entry.has_seen_an_outage_end_, true);
    entry.unlink();
  }
  evidence_.erase(evidence_.begin(), evidence_.lower_bound(attempt));
  in_doubt_ = false;
  if (!since_ || evidence_.size() >= enough_evidence) return;
  since_.reset();
  over_.set();
  log::info("redis stream {}: an entry has succeeded, so all run again", options_.stream);
}

void Outage::note_failure(Attempt attempt, EntryRecord& entry) {
  if (entry.explained_ || entry.linked()) return;
  entry.failed_in_ = attempt;
  unexplained_.push_back(entry);
  evidence_.insert(attempt);
  if (evidence_.size() > enough_evidence) evidence_.erase(evidence_.begin());
}

void Outage::review() {
  in_doubt_ = evidence_.size() == enough_evidence - 1;
  if (since_ || evidence_.size() < enough_evidence) return;
  since_ = next_probe_ = now();
  first_probe_ = attempts_ + 1;
  failed_probes_ = 0;
  over_.reset();
}

bool Outage::excuses_failures() const noexcept {
  return since_ && now() - *since_ < options_.max_outage;
}

void Outage::pause_probes() {
  // Two bad entries in a row are common, and must cost the good ones no time.
  constexpr std::size_t quick_probes = 6;
  // The pause stops growing soon, since it is also how late the end of the outage is noticed.
  constexpr std::size_t most_doublings = 2;
  if (++failed_probes_ < quick_probes) return;
  if (failed_probes_ == quick_probes) {
    log::warning("redis stream {}: entries fail and none succeeds, so they run one at a time",
                 options_.stream);
  }
  const std::size_t doublings =
      excuses_failures() ? std::min(failed_probes_ - quick_probes, most_doublings) : 0;
  const RetryOptions doubling{.backoff = options_.retry_delay, .max_backoff = Duration::max()};
  next_probe_ = Delay(retry_pause(doubling, doublings + 1)).after(now());
}

Task<Outage::Probe> Outage::probe_with_held() {
  return unless_over(line_up());
}

Task<Outage::Probe> Outage::probe_with_unread() {
  return unless_over(take_turn());
}

Task<Outage::Probe> Outage::unless_over(Task<Mutex::Guard> turn) {
  if (!since_) co_return std::nullopt;
  auto [probe, over] = co_await when_any(std::move(turn), over_.wait());
  if (!since_) probe.reset();
  co_return std::move(probe);
}

Task<Mutex::Guard> Outage::take_turn() {
  Mutex::Guard turn = co_await turn_.lock();
  co_await sleep_until(next_probe_);
  co_return turn;
}

Task<Mutex::Guard> Outage::line_up() {
  const Mutex::Guard at_front = co_await held_line_.lock();
  co_return co_await take_turn();
}

}  // namespace leat::detail::redis
