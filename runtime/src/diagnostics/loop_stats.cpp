#include <leat/runtime/diagnostics.hpp>
#include <leat/runtime/simulate.hpp>

#include "diagnostics/loop_registry.hpp"
#include "loop/loop.hpp"

std::vector<leat::LoopStats> leat::loop_stats() {
  std::vector<LoopStats> all;
  if (detail::is_simulated()) return all;
  detail::LoopRegistry& registry = detail::LoopRegistry::instance();
  const std::lock_guard guard(registry.mutex);
  for (const detail::Listing* listing : registry.in_order()) {
    if (listing->simulated) continue;
    LoopStats& stats = all.emplace_back(listing->loop.activity.read());
    stats.runtime = listing->runtime;
    stats.index = listing->loop.index;
  }
  return all;
}
