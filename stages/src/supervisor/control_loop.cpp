#include "supervisor/control_loop.hpp"

#include <algorithm>
#include <utility>

#include <leat/runtime/log.hpp>
#include <leat/runtime/timeout.hpp>

#include "supervisor/supervision.hpp"

namespace leat::detail {
namespace {

/// With no change for this many scans after the quiet ones, scanning stops until there is one. An
/// idle program then has no timer, and a stuck one is a deadlock that `simulate` can see.
constexpr std::size_t still_scans_before_dormant = 4;

/// Far above any real count, and low enough that sums cannot overflow.
constexpr std::size_t most_workers = std::size_t{1} << 24U;

std::size_t lowest_for(const StageControl& control) noexcept {
  return std::max<std::size_t>(control.fewest_workers(), 1);
}

std::size_t highest_for(const StageControl& control) noexcept {
  return std::max(std::min(control.most_workers(), most_workers), lowest_for(control));
}

/// How many workers a stage could keep busy. A backlog that more of them could not help is left
/// out.
std::size_t need_of(const StageControl& control) noexcept {
  const Snapshot& stage = control.snapshot();
  const bool could_help = stage.is(fact::handlers_wait) || stage.active == 0;
  return std::min(stage.active + (could_help ? stage.waiting : 0), highest_for(control) + 1);
}

}  // namespace

ControlLoop::ControlLoop(Supervision& supervision, const std::vector<StageControl*>& stages)
    : supervision_(supervision), next_scan_(supervision.scan_after(now())) {
  std::size_t lowest = 0;
  std::size_t highest = 0;
  for (StageControl* control : stages) {
    control->open(wake_);
    members_.push_back({control, control->stage().options().max_workers});
    name_ += (name_.empty() ? "" : " and ") + control->stage().title();
    lowest += lowest_for(*control);
    highest += highest_for(*control);
  }
  if (stages.front()->stage().options().tuning == Tuning::guarded && lowest < highest) {
    ceiling_.emplace(lowest, highest);
  }
}

Task<> ControlLoop::run(Scope& scope) {
  while (!stopped_) {
    (void)co_await timeout(next_round_, wake_.wait());
    wake_.reset();
    if (!stopped_) make_round(scope);
  }
}

void ControlLoop::make_round(Scope& scope) {
  const TimePoint time = now();
  const bool scan = scan_is_due(time);
  if (scan) supervision_.look_for_shared_cycles(time);
  for (const Member& member : members_) {
    // A scan flushes even a batch that is still fed, whose feeders may be waiting for it.
    if (scan && supervision_.is_draining()) member.control->stage().flush_batch(TimePoint::max());
    member.control->look(time);
    supervision_.attend_to(member.control->stage(), member.control->snapshot());
  }
  if (ceiling_) tune(time, scan);
  for (const Member& member : members_) {
    if (scan) member.control->scan(member.limit);
  }
  note_stillness(scan);

  next_round_ = next_scan_;
  if (ceiling_) {
    next_round_ = std::min(next_round_, ceiling_->next_update());
    pace(time);
  }
  for (const Member& member : members_) {
    next_round_ = std::min(next_round_, member.control->decide(decision_for(member), scope, time));
  }
}

bool ControlLoop::scan_is_due(TimePoint time) noexcept {
  const bool due = time >= next_scan_;
  if (due || next_scan_ == TimePoint::max()) next_scan_ = supervision_.scan_after(time);
  return due;
}

void ControlLoop::note_stillness(bool scanned) noexcept {
  std::uint64_t progress = 0;
  for (const Member& member : members_) {
    const Snapshot& stage = member.control->snapshot();
    progress = 1'000'003 * (progress + stage.accepted + stage.finished) + stage.workers;
  }
  // A ceiling that holds up a stalled stage will go on rising.
  const bool may_rise = ceiling_ && ceiling_->is_pressed() && ceiling_->can_rise();
  if (std::exchange(progress_, progress) != progress || may_rise || !scanned) {
    still_scans_ = 0;
  } else if (++still_scans_ > still_scans_before_dormant &&
             still_scans_ - still_scans_before_dormant > supervision_.options().quiet_scans) {
    next_scan_ = TimePoint::max();
  }
}

void ControlLoop::tune(TimePoint time, bool scanned) {
  const std::size_t workers_before = ceiling_->workers();
  feed_samples();
  Pressure pressure;
  bool on_cycle = false;
  for (const Member& member : members_) {
    const Snapshot& stage = member.control->snapshot();
    pressure.active += stage.active;
    pressure.waiting += need_of(*member.control) - stage.active;
    pressure.queue_is_full = pressure.queue_is_full || stage.is(fact::full);
    on_cycle = on_cycle || supervision_.is_on_cycle(member.control->stage());
  }
  // The minimum of a stage that does not need it is of no use to one that is short of workers.
  if (std::ranges::any_of(members_,
                          [](const Member& each) { return need_of(*each.control) > each.limit; })) {
    for (const Member& member : members_) {
      pressure.waiting += lowest_for(*member.control) -
                          std::min(lowest_for(*member.control), need_of(*member.control));
    }
  }
  if (scanned && pressure.active + pressure.waiting > workers_before) {
    ceiling_->scan(time, waits_only_for_tasks(), on_cycle);
  }
  ceiling_->update(time, pressure);
  apportion(ceiling_->workers());
  if (log::enabled(log::Level::debug)) log_change(workers_before);
}

void ControlLoop::log_change(std::size_t workers_before) {
  const double rate = ceiling_->rate();
  if (ceiling_->workers() != workers_before) {
    log::debug("{}: ceiling from {} to {}: {}", name_, workers_before, ceiling_->workers(),
               ceiling_->reason());
  }
  // A rate moves with every success, which is more than anybody wants to read.
  if (rate == logged_rate_ || (rate > logged_rate_ && rate < 1.1 * logged_rate_)) return;
  logged_rate_ = rate;
  if (rate == unlimited) return log::debug("{}: no limit on the rate any more", name_);
  log::debug("{}: at most {:.4g} starts a second: {}", name_, rate, ceiling_->reason_for_rate());
}

void ControlLoop::feed_samples() {
  if (members_.size() == 1) {
    for (const Sample& sample : members_.front().control->samples()) ceiling_->observe(sample);
    return;
  }
  merged_.clear();
  std::size_t in_flight = 0;
  for (const Member& member : members_) in_flight += member.control->snapshot().in_flight;
  for (const Member& member : members_) {
    // A stage counts only its own handlers, so those of the others are added as they are now.
    const std::size_t others = in_flight - member.control->snapshot().in_flight;
    for (const Sample& sample : member.control->samples()) {
      merged_.emplace_back(sample).in_flight += static_cast<std::uint32_t>(others);
    }
  }
  std::ranges::sort(merged_, {},
                    [](const Sample& each) { return std::pair(each.time, each.kind); });
  for (const Sample& sample : merged_) ceiling_->observe(sample);
}

bool ControlLoop::waits_only_for_tasks() const noexcept {
  return std::ranges::all_of(members_, [](const Member& member) {
    return member.control->stage().waits_only_for_tasks();
  });
}

// Stages that share a ceiling are each given a part, so that their workers need no common lock.
// Each gets its minimum. The rest goes round evenly: first to those that need more, and then to
// all, as room to grow into.
void ControlLoop::apportion(std::size_t ceiling) noexcept {
  std::size_t left = ceiling;
  for (Member& member : members_) {
    member.limit = lowest_for(*member.control);
    left -= std::min(left, member.limit);
  }
  for (const bool only_needs : {true, false}) {
    const auto lack = [&](const Member& member) {
      const std::size_t most =
          std::min(highest_for(*member.control), only_needs ? need_of(*member.control) : SIZE_MAX);
      return most - std::min(most, member.limit);
    };
    while (left > 0) {
      const auto lacking = static_cast<std::size_t>(
          std::ranges::count_if(members_, [&](const Member& each) { return lack(each) > 0; }));
      if (lacking == 0) break;
      const std::size_t portion = std::max<std::size_t>(left / lacking, 1);
      for (Member& member : members_) {
        const std::size_t given = std::min({portion, lack(member), left});
        member.limit += given;
        left -= given;
      }
    }
  }
}

// A stage that has no worker to spare cannot use the permit that it has. That must not keep the
// next one from a stage which shares the ceiling, and which may be the one that it waits for.
std::size_t ControlLoop::permits_wanted(const Member& member) const noexcept {
  const Snapshot& stage = member.control->snapshot();
  const bool is_held_up =
      stage.active >= member.limit ||
      (stage.active > 0 && stage.active >= stage.workers && !stage.is(fact::handlers_wait));
  return members_.size() > 1 && is_held_up && stage.permits > 0 ? 0 : stage.waiting;
}

bool ControlLoop::has_enough_permits(const Member& member) const noexcept {
  return member.control->snapshot().permits > 0 || permits_wanted(member) == 0;
}

// Permits go only to stages that have work waiting, in turn, so none is ever left with an idle one.
void ControlLoop::pace(TimePoint time) noexcept {
  const double rate = ceiling_->rate();
  std::size_t unused = 0;
  std::size_t waiting = 0;
  for (Member& member : members_) {
    member.more_permits = rate == unlimited ? std::nullopt : std::optional<std::size_t>(0);
    const Snapshot& stage = member.control->snapshot();
    unused += std::min(stage.permits, permits_wanted(member));
    waiting += permits_wanted(member);
  }
  if (rate == unlimited || waiting == 0) return;
  for (std::size_t left = pacer_.grant(rate, unused, waiting, time); left > 0;) {
    Member& member = members_[turn_++ % members_.size()];
    if (*member.more_permits == permits_wanted(member)) continue;
    ++*member.more_permits;
    --left;
  }
  // A stage that has permits left says when it runs out, so a rate that it cannot use costs
  // nothing.
  const auto is_out = [this](const Member& member) { return !has_enough_permits(member); };
  if (std::ranges::any_of(members_, is_out)) next_round_ = std::min(next_round_, pacer_.next());
}

Decision ControlLoop::decision_for(const Member& member) const noexcept {
  const StageCore& stage = member.control->stage();
  Decision decision{.limit = member.limit,
                    .more_permits = member.more_permits,
                    .watch = supervision_.facts_to_watch(stage)};
  if (next_scan_ == TimePoint::max()) decision.watch |= fact::change;
  if (!ceiling_) return decision;

  decision.watch |= fact::samples_ready;
  decision.samples_wanted = std::max<std::size_t>(ceiling_->samples_wanted() / members_.size(), 1);
  if (member.more_permits && has_enough_permits(member)) {
    decision.watch |= fact::out_of_permits;
  }
  // Reaching the limit is a reason to bring the ceiling, and the shares of it, up to date.
  if (!member.more_permits && need_of(*member.control) <= member.limit &&
      member.limit < highest_for(*member.control)) {
    decision.watch |= fact::short_of_workers;
  }
  return decision;
}

}  // namespace leat::detail
