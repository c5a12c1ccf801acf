#include <leat/runtime/diagnostics.hpp>
#include <leat/runtime/simulate.hpp>

#include "diagnostics/roster.hpp"
#include "loop/loop.hpp"

std::vector<leat::LoopStats> leat::loop_stats() {
  std::vector<LoopStats> all;
  if (detail::is_simulated()) return all;
  detail::Roster& roster = detail::Roster::instance();
  const std::lock_guard guard(roster.mutex);
  for (const detail::Listing* listing : roster.in_order()) {
    if (listing->simulated) continue;
    LoopStats& stats = all.emplace_back(listing->loop.vitals.read());
    stats.runtime = listing->runtime;
    stats.index = listing->loop.index;
  }
  return all;
}
