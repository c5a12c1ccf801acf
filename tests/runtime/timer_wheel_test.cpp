#include "loop/timer_wheel.hpp"

#include <map>
#include <random>

#include "support/tasks.hpp"

using namespace support;

namespace {

struct Probe final : leat::detail::Timer {
  void expire() noexcept override { expired->push_back(id); }

  Ints* expired = nullptr;
  int id = 0;
};

/// Does to a wheel what it does to a sorted list, and compares what expires.
void compare_with_reference(unsigned tick_bits, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto any_span = [&](unsigned most_bits) {
    const std::uint64_t bits = random() % most_bits;
    return leat::Duration(random() % (std::uint64_t{1} << bits));
  };
  const auto tick_of = [&](leat::TimePoint time) {
    return time.time_since_epoch().count() >> tick_bits;
  };

  leat::detail::TimerWheel wheel(tick_bits);
  std::vector<Probe> probes(200);
  std::multimap<std::int64_t, int> reference;
  leat::TimePoint time(1h);
  wheel.advance(time);
  Ints expired;

  for (int step = 0; step < 5000; ++step) {
    const int id = static_cast<int>(random() % probes.size());
    Probe& probe = probes[static_cast<std::size_t>(id)];
    if (probe.linked()) {
      wheel.remove(probe);
      std::erase_if(reference, [&](const auto& entry) { return entry.second == id; });
    }
    probe.expired = &expired;
    probe.id = id;
    // Arming is the only way to set a deadline.
    probe.arm(time + any_span(60));
    probe.disarm();
    wheel.add(probe);
    reference.emplace(tick_of(probe.deadline() - 1ns) + 1, id);
    REQUIRE(tick_of(wheel.next_event().value()) <= reference.begin()->first);
    if (random() % 4 != 0) continue;

    time += any_span(48);
    wheel.advance(time);
    Ints due;
    while (!reference.empty() && reference.begin()->first <= tick_of(time)) {
      due.push_back(reference.extract(reference.begin()).mapped());
    }
    REQUIRE(std::exchange(expired, {}) == due);
  }
}

}  // namespace

TEST_CASE("the timer wheel expires what a sorted list does, in the same order") {
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    CAPTURE(seed);
    leat::simulate(compare_with_reference, 0U, seed);
    leat::simulate(compare_with_reference, 16U, seed);
  }
}
