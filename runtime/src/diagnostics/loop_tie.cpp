#include <cstdio>
#include <cstdlib>

#include <leat/runtime/detail/loop_tie.hpp>
#include <leat/runtime/log.hpp>

#include "diagnostics/loop_registry.hpp"
#include "loop/loop.hpp"

namespace leat::detail {

void LoopTie::refuse(const char* what) const noexcept {
  LoopRegistry& registry = LoopRegistry::instance();
  const std::lock_guard guard(registry.mutex);
  for (const Listing& owner : registry.listings) {
    if (&owner.loop != loop_) continue;
    const Loop* user = Loop::here();
    log::flush();
    // Not to the log, which may be off, or may hold lines back.
    std::fprintf(stderr,
                 "leat: assertion failed: %s was used from the wrong loop: it is in use on %s, and "
                 "the call came from %s (use leat::on_loop, or a channel)\n",
                 what, owner.name().c_str(),
                 user != nullptr ? user->listing.name().c_str() : "a plain thread");
    std::abort();
  }
}

}  // namespace leat::detail
