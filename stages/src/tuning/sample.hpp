#pragma once

#include <chrono>
#include <cstdint>

#include <leat/runtime/clock.hpp>

namespace leat::detail {

/// The start or the end of one run of a handler that waits. Time in the queue is no part of it.
struct Sample {
  enum class Kind : std::uint8_t { started, succeeded, failed, cancelled };
  /// What is known of a failure: that the backend said it was overloaded, or that an item is bad.
  enum class Cause : std::uint8_t { unknown, overload, item };

  Kind kind = Kind::started;
  TimePoint time{};
  TimePoint start{};
  /// For an end: the time in the handler, less any that it waited for room in a stage.
  Duration took{};
  /// How many handlers waited at its start, itself included.
  std::uint32_t in_flight = 1;
  /// How many runs it stands for.
  std::uint32_t weight = 1;
  Cause cause = Cause::unknown;
  /// For an overload: how long the stage holds off because of it.
  Duration delay{};
};

using Seconds = std::chrono::duration<double>;

}  // namespace leat::detail
