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
  shared_ceilings_.clear();
  while (!controls_.empty()) remove(controls_.back().stage());
}

void Supervision::add(StageCore& stage) {
  stage.check_unsupervised();
  if (phase_ == Phase::ended) stage.error(Errc::closed, "its supervisor has stopped").raise();
  if (home_ != nullptr && home_ != this_thread.home) {
    stage.error(Errc::misuse, "a running supervisor takes new stages only from its own loop")
        .raise();
  }
  std::list<StageControl> added;
  StageControl& control = added.emplace_back(stage, options_);
  positions_.emplace(&stage, added.begin());
  {
    const std::lock_guard guard(controls_mutex_);
    controls_.splice(controls_.end(), added);
  }
  stage.set_supervisor(this);
  if (scope_ != nullptr) start_loop({&control});
}

void Supervision::remove(StageCore& stage) noexcept {
  if (home_ != nullptr) die_of_early_destruction(stage.title());
  const auto control = positions_.extract(&stage).mapped();
  // A stage that was never used is as good as new, and may go to another supervisor.
  if (phase_ == Phase::waiting && stage.stats().queued > 0) {
    StageCore::Locked(stage, StageCore::Locked::By::supervisor).close();
    control->finish();
  }
  for (auto& stages : shared_ceilings_) std::erase(stages, &*control);
  std::erase_if(shared_ceilings_, [](const auto& stages) { return stages.empty(); });
  stage.set_supervisor(nullptr);
  const std::lock_guard guard(controls_mutex_);
  controls_.erase(control);
}

void Supervision::share_ceiling(const std::vector<StageCore*>& stages) {
  std::vector<StageControl*> sharing;
  for (const StageCore* stage : stages) {
    const auto refuse = [&](std::string_view problem) {
      stage->error(Errc::misuse, problem).raise();
    };
    if (phase_ != Phase::waiting) refuse("share_ceiling must come before the supervisor runs");
    if (stage->supervisor() != this) refuse("share_ceiling takes the supervisor's own stages");
    if (stage->options().tuning == Tuning::classic)
      refuse("Tuning::classic has no ceiling to share");
    StageControl* const control = &*positions_.at(stage);
    const auto has_it = [&](const auto& group) { return std::ranges::count(group, control) > 0; };
    if (has_it(sharing) || std::ranges::any_of(shared_ceilings_, has_it)) {
      refuse("it already shares a ceiling");
    }
    sharing.push_back(control);
  }
  if (!sharing.empty()) shared_ceilings_.push_back(std::move(sharing));
}

Report Supervision::report() const {
  // A stage that calls a slow one is about as busy as that is, so of near equals the later wins.
  constexpr double nearly = 0.95;
  Report report{.loops = loop_stats()};
  const std::lock_guard guard(controls_mutex_);
  double highest = 0;
  for (const StageControl& control : controls_) {
    StageCore& stage = control.stage();
    const StageReport& line =
        report.stages.emplace_back(StageReport{stage.stats(), stage.options().name});
    if (line.utilization > nearly * highest) report.bottleneck = line.name;
    highest = std::max(highest, line.utilization);
  }
  return report;
}

}  // namespace detail

Supervisor::Supervisor(const SupervisorOptions& options,
                       const std::vector<detail::AnyStage*>& stages)
    : supervision_(std::make_unique<detail::Supervision>(options)) {
  for (detail::AnyStage* stage : stages) add(*stage);
}

Supervisor::~Supervisor() = default;

void Supervisor::add(detail::AnyStage& stage) {
  supervision_->add(stage.core());
}

void Supervisor::share_ceiling(const std::vector<detail::AnyStage*>& stages) {
  std::vector<detail::StageCore*> cores;
  cores.reserve(stages.size());
  for (const detail::AnyStage* stage : stages) cores.push_back(&stage->core());
  supervision_->share_ceiling(cores);
}

Task<> Supervisor::supervise(Task<> body) {
  return supervision_->run(std::move(body));
}

Report Supervisor::report() const {
  return supervision_->report();
}

}  // namespace leat
