#pragma once

#include <chrono>
#include <cstdint>

#include <leat/runtime/clock.hpp>

namespace leat::detail {

/// The start or the end of one run of a handler that waits. Time in the queue is no part of it.
struct Sample {
  enum class Kind : std::uint8_t { started, succeeded, failed, cancelled };

  Kind kind = Kind::started;
  TimePoint time{};
  TimePoint start{};
  /// For an end: the time in the handler, less any that it waited for room in a stage.
  Duration took{};
  /// How many handlers waited at its start, itself included.
  std::uint32_t in_flight = 1;
  /// How many runs it stands for.
  std::uint32_t weight = 1;
  /// For a failure: whether the handler said that the backend was overloaded.
  bool overloaded = false;
};

using Seconds = std::chrono::duration<double>;

}  // namespace leat::detail
