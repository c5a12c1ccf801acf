#include "roster.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/detail/loop_tie.hpp>
#include <leat/runtime/simulate.hpp>

#include "loop.hpp"

namespace leat::detail {

std::string Listing::name() const {
  if (simulated) return "loop 0 (simulated)";
  if (runtime == 0) return fmt::format("loop {}", loop.index);
  return fmt::format("loop {} of runtime {}", loop.index, runtime);
}

Roster& Roster::instance() noexcept {
  // Never destroyed, since a runtime may be a static object.
  union Lasting {
    Lasting() : roster() {}
    ~Lasting() {}
    Roster roster;
  };
  static Lasting lasting;
  return lasting.roster;
}

void Roster::add(Listing& listing) noexcept {
  const Loop& loop = listing.loop;
  const std::lock_guard guard(mutex);
  listing.simulated = loop.virtual_time.has_value();
  listing.runtime =
      loop.index == 0 ? free_runtime_number() : loop.cluster.loops.front()->listing.runtime;
  listings.push_back(listing);
}

void Roster::remove(Listing& listing) noexcept {
  const std::lock_guard guard(mutex);
  listing.unlink();
  if (const auto part = std::exchange(listing.part, nullptr)) {
    part->text.emplace();
    part_written.notify_all();
  }
}

std::vector<Listing*> Roster::in_order() {
  std::vector<Listing*> all;
  for (Listing& listing : listings) all.push_back(&listing);
  std::sort(all.begin(), all.end(), [](const Listing* one, const Listing* other) {
    return std::tie(one->simulated, one->runtime, one->loop.index) <
           std::tie(other->simulated, other->runtime, other->loop.index);
  });
  return all;
}

// Numbers are used again, so that a program with one runtime at a time never sees any but 0.
std::size_t Roster::free_runtime_number() noexcept {
  const auto is_taken = [&](std::size_t number) {
    for (const Listing& listing : listings) {
      if (!listing.simulated && listing.runtime == number) return true;
    }
    return false;
  };
  std::size_t number = 0;
  while (is_taken(number)) ++number;
  return number;
}

void LoopTie::refuse(const char* what) const noexcept {
  Roster& roster = Roster::instance();
  const std::lock_guard guard(roster.mutex);
  for (const Listing& owner : roster.listings) {
    if (&owner.loop != loop_) continue;
    const Loop* user = Loop::here();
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
