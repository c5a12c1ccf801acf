#pragma once

#include <algorithm>
#include <chrono>
#include <random>

#include <leat/runtime/clock.hpp>

namespace leat::detail::redis {

/// Pauses that double. Each is cut by up to half at random, so that clients which lost their server
/// together do not come back together.
class Backoff {
 public:
  static constexpr Duration shortest = std::chrono::milliseconds(10);
  static constexpr Duration longest = std::chrono::milliseconds(500);

  Duration next() {
    std::minstd_rand random(static_cast<unsigned>(now().time_since_epoch().count()));
    std::uniform_int_distribution<Duration::rep> pause(limit_.count() / 2, limit_.count());
    limit_ = std::min(2 * limit_, longest);
    return Duration(pause(random));
  }

  void reset() noexcept { limit_ = shortest; }

 private:
  Duration limit_ = shortest;
};

}  // namespace leat::detail::redis
