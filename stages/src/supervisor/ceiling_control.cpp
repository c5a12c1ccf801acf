#include "supervisor/ceiling_control.hpp"

#include <algorithm>

#include <leat/runtime/log.hpp>

#include "stage/settle.hpp"

namespace leat::detail {
namespace {

constexpr std::size_t first_ceiling = 32;
constexpr std::size_t first_ceiling_for_threads = 8;

/// Far above any real count, and low enough that sums cannot overflow.
constexpr std::size_t highest_ceiling = std::size_t{1} << 32;

std::size_t lowest_for(const StageState& stage) {
  return std::max<std::size_t>(stage.fewest_workers, 1);
}

Ceiling ceiling_for(const std::vector<StageState*>& stages) {
  std::size_t start = first_ceiling;
  std::size_t lowest = 0;
  std::size_t highest = 0;
  for (const StageState* stage : stages) {
    if (stage->on_threads()) start = first_ceiling_for_threads;
    lowest += lowest_for(*stage);
    highest += std::min(stage->options.max_workers, highest_ceiling);
  }
  return {std::clamp(start, lowest, highest), lowest, highest};
}

}  // namespace

CeilingControl::CeilingControl(std::vector<StageState*> stages) : ceiling_(ceiling_for(stages)) {
  for (StageState* stage : stages) {
    members_.push_back({stage});
    name_ += fmt::format("{}'{}'", name_.empty() ? "" : " and ", stage->options.name);
    const Guard guard(stage->port.lock);
    stage->notices.has_ceiling = true;
    stage->notices.shares_ceiling = stages.size() > 1;
  }
  apply(now(), false);
}

void CeilingControl::attend(TimePoint time) {
  const Survey seen = survey(time);
  const bool due = watching_ ? seen.reading_due || time >= next_reading_ : seen.at_ceiling;
  if (due) {
    log(ceiling_.observe(seen.reading));
    watching_ = seen.reading.waiting > 0 || 4 * seen.reading.busy >= 3 * ceiling_.value();
  }
  if (due || members_.size() > 1) apply(time, due);
}

void CeilingControl::scan(TimePoint time) {
  const std::optional<Move> move = ceiling_.scan(survey(time).reading);
  log(move);
  if (move) apply(time, true);
}

CeilingControl::Survey CeilingControl::survey(TimePoint time) {
  Survey seen;
  seen.reading.time = time.time_since_epoch();
  std::size_t need = 0;
  for (Member& member : members_) {
    StageState& stage = *member.stage;
    const Guard guard(stage.port.lock);
    const Demand demand = settle_quietly(stage);
    if (stage.watch) track_busy_time(stage);
    // A backlog that more workers could not help is none of the ceiling's business.
    const std::size_t waiting = demand.may_grow ? demand.waiting : 0;
    member.need = stage.crew.active() + waiting;
    member.completions = stage.completions();
    need += std::min(member.need, std::min(stage.options.max_workers, highest_ceiling) + 1);

    seen.reading.busy_seconds += stage.busy_seconds;
    seen.reading.successes += stage.successes();
    seen.reading.failures += stage.totals.failures;
    seen.reading.busy += stage.crew.busy();
    seen.reading.waiting += waiting;
    seen.at_ceiling |= demand.at_ceiling;
    seen.reading_due |= stage.watch && member.completions >= stage.watch->completions_due;
  }
  seen.at_ceiling &= need > ceiling_.value();
  return seen;
}

// Each stage gets its minimum. The rest goes round evenly: first to those that need more, and then
// to all, as room to grow into.
void CeilingControl::apportion() {
  std::size_t left = ceiling_.value();
  for (Member& member : members_) {
    member.share = lowest_for(*member.stage);
    left -= std::min(left, member.share);
  }
  for (const bool only_needs : {true, false}) {
    const auto lack = [&](const Member& member) {
      const std::size_t most =
          std::min(member.stage->options.max_workers, only_needs ? member.need : SIZE_MAX);
      return most - std::min(most, member.share);
    };
    while (left > 0) {
      const auto lacking = static_cast<std::size_t>(std::count_if(
          members_.begin(), members_.end(), [&](const Member& each) { return lack(each) > 0; }));
      if (lacking == 0) break;
      const std::size_t portion = std::max<std::size_t>(left / lacking, 1);
      for (Member& member : members_) {
        const std::size_t given = std::min({portion, lack(member), left});
        member.share += given;
        left -= given;
      }
    }
  }
}

void CeilingControl::apply(TimePoint time, bool ask_for_reading) {
  apportion();
  if (ask_for_reading) {
    const auto wait = watching_ ? ceiling_.time_until_reading() : std::nullopt;
    next_reading_ = wait ? Delay(*wait).after(time) : TimePoint::max();
  }
  for (const Member& member : members_) {
    StageState& stage = *member.stage;
    const Guard guard(stage.port.lock);
    stage.limit = member.share;
    if (!watching_) {
      stage.watch.reset();
    } else if (ask_for_reading) {
      if (!stage.watch) stage.watch = Watch{.busy = stage.crew.busy(), .last_change = now()};
      const std::uint64_t part =
          ceiling_.completions_until_reading() * member.share / ceiling_.value();
      stage.watch->completions_due = member.completions + std::max<std::uint64_t>(part, 1);
    }
    settle_quietly(stage);
  }
}

void CeilingControl::log(const std::optional<Move>& move) const {
  if (!move) return;
  log::debug("stage {}: ceiling from {} to {}: {}", name_, move->from, move->to, move->reason);
}

}  // namespace leat::detail
