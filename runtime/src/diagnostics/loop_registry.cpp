#include "diagnostics/loop_registry.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "loop/loop.hpp"

namespace leat::detail {

std::string Listing::name() const {
  if (simulated) return "loop 0 (simulated)";
  if (runtime == 0) return fmt::format("loop {}", loop.index);
  return fmt::format("loop {} of runtime {}", loop.index, runtime);
}

LoopRegistry& LoopRegistry::instance() noexcept {
  // Never destroyed, since a runtime may be a static object.
  union Lasting {
    Lasting() : registry() {}
    ~Lasting() {}
    LoopRegistry registry;
  };
  static Lasting lasting;
  return lasting.registry;
}

void LoopRegistry::add(Listing& listing) noexcept {
  const Loop& loop = listing.loop;
  const std::lock_guard guard(mutex);
  listing.simulated = loop.virtual_time.has_value();
  listing.runtime =
      loop.index == 0 ? free_runtime_number() : loop.cluster.loops.front()->listing.runtime;
  listings.push_back(listing);
}

void LoopRegistry::remove(Listing& listing) noexcept {
  const std::lock_guard guard(mutex);
  listing.unlink();
  if (const auto part = std::exchange(listing.part, nullptr)) {
    part->text.emplace();
    part_written.notify_all();
  }
}

std::vector<Listing*> LoopRegistry::in_order() {
  std::vector<Listing*> all;
  for (Listing& listing : listings) all.push_back(&listing);
  std::sort(all.begin(), all.end(), [](const Listing* one, const Listing* other) {
    return std::tie(one->simulated, one->runtime, one->loop.index) <
           std::tie(other->simulated, other->runtime, other->loop.index);
  });
  return all;
}

// Numbers are used again, so that a program with one runtime at a time never sees any but 0.
std::size_t LoopRegistry::free_runtime_number() noexcept {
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

}  // namespace leat::detail
