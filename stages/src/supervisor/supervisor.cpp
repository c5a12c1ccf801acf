// Which stages a supervisor has, and what it reports of them. supervision.cpp runs them.

#include <algorithm>
#include <exception>
#include <utility>

#include <leat/runtime/log.hpp>
#include <leat/stages/supervisor.hpp>

#include "supervisor/supervision.hpp"

namespace leat {
namespace detail {
namespace {

/// Going on would leave workers running on freed memory.
[[noreturn]] void die_of_early_destruction(std::string_view what) noexcept {
  log::error("{} was destroyed while it ran: declare it before supervisor.run, outside the body",
             what);
  std::terminate();
}

}  // namespace

Supervision::Supervision(const SupervisorOptions& options) : options_(options) {
  if (options.scan_interval <= Duration::zero()) {
    fail(Errc::misuse, "a supervisor's scan_interval must be longer than zero");
  }
}

Supervision::~Supervision() {
  if (home_ != nullptr) die_of_early_destruction("a supervisor");
  while (!stages_.empty()) remove(*stages_.back());
}

void Supervision::add(StageState& stage) {
  if (stage.supervision != nullptr) stage.port.misuse("it already has a supervisor").raise();
  if (stage.closed || phase_ == Phase::ended) stage.closed_error.raise();
  if (home_ != nullptr && home_ != this_thread.home) {
    stage.port.misuse("a running supervisor takes new stages only from its own loop").raise();
  }
  {
    const std::lock_guard guard(stages_mutex_);
    stages_.reserve(stages_.size() + 1);
    governors_.emplace_back(stage, options_);
    stages_.push_back(&stage);
  }
  stage.supervision = this;
  if (home_ == nullptr) return;

  stage.notices.draining = phase_ == Phase::draining;
  governors_.back().start(bell_, now());
  add_ceiling_for(stage);
  bell_.set();
}

void Supervision::remove(StageState& stage) noexcept {
  if (home_ != nullptr) die_of_early_destruction(stage.title);
  const auto governor = std::find_if(governors_.begin(), governors_.end(),
                                     [&](const Governor& each) { return &each.stage() == &stage; });
  // A stage that was never used is as good as new, and may go to another supervisor.
  if (!stage.closed && stage.backlog->counts().size > 0) {
    {
      const Guard guard(stage.port.lock);
      governor->close_locked();
    }
    governor->finish();
  }
  const std::lock_guard guard(stages_mutex_);
  governors_.erase(governor);
  std::erase(stages_, &stage);
  for (auto& stages : shared_ceilings_) std::erase(stages, &stage);
  std::erase_if(shared_ceilings_, [](const auto& stages) { return stages.empty(); });
  stage.supervision = nullptr;
}

void Supervision::share_ceiling(std::vector<StageState*> stages) {
  for (StageState* stage : stages) {
    const auto refuse = [&](std::string_view problem) { stage->port.misuse(problem).raise(); };
    const auto times_in = [&](const auto& group) {
      return std::count(group.begin(), group.end(), stage);
    };
    if (phase_ != Phase::waiting) refuse("share_ceiling must come before the supervisor runs");
    if (stage->supervision != this) refuse("share_ceiling takes the supervisor's own stages");
    if (stage->options.tuning == Tuning::classic) refuse("Tuning::classic has no ceiling to share");
    if (times_in(stages) > 1 ||
        std::any_of(shared_ceilings_.begin(), shared_ceilings_.end(), times_in)) {
      refuse("it already shares a ceiling");
    }
  }
  if (!stages.empty()) shared_ceilings_.push_back(std::move(stages));
}

bool Supervision::has_only_local_workers(const StageState& stage) const noexcept {
  return stage.options.runs_on == RunsOn::loop && home_ == this_thread.home;
}

Report Supervision::report() const {
  // A stage that calls a slow one is about as busy as that is, so of near equals the later wins.
  constexpr double nearly = 0.95;
  Report report{.loops = loop_stats()};
  const std::lock_guard guard(stages_mutex_);
  double highest = 0;
  for (const StageState* stage : stages_) {
    const StageReport& line =
        report.stages.emplace_back(StageReport{stage->port.stats(), stage->options.name});
    if (line.utilization > nearly * highest) report.bottleneck = line.name;
    highest = std::max(highest, line.utilization);
  }
  return report;
}

}  // namespace detail

Supervisor::Supervisor(const SupervisorOptions& options, const std::vector<detail::Port*>& stages)
    : supervision_(std::make_unique<detail::Supervision>(options)) {
  for (detail::Port* stage : stages) add(*stage);
}

Supervisor::~Supervisor() = default;

void Supervisor::add(detail::Port& stage) {
  supervision_->add(stage.state());
}

void Supervisor::share_ceiling(const std::vector<detail::Port*>& stages) {
  std::vector<detail::StageState*> states;
  states.reserve(stages.size());
  for (const detail::Port* stage : stages) states.push_back(&stage->state());
  supervision_->share_ceiling(std::move(states));
}

Task<> Supervisor::supervise(Task<> body) {
  return supervision_->run(std::move(body));
}

Report Supervisor::report() const {
  return supervision_->report();
}

}  // namespace leat
