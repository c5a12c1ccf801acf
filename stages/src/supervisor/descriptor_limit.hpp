#pragma once

#include <cstddef>
#include <cstdint>

#include <leat/runtime/clock.hpp>

namespace leat::detail {

/// How many descriptors the process has, how many of those are clients', and how many it may have.
struct Descriptors {
  std::size_t open;
  std::size_t accepted;
  std::size_t limit;
};

/// Estimates the count from a sample of numbers. That takes one system call, however many are open.
Descriptors count_descriptors() noexcept;

/// Holds a stage's growth back before its handlers use up the descriptors.
///
/// What a handler takes is judged from how the process's count has risen with the stage, leaving
/// out a server's clients. It goes by the peaks, since handlers may open theirs late and together.
class DescriptorLimit {
 public:
  /// How many of the `wanted` workers to have now, where `active` handlers are running.
  /// If that is fewer, ask again at `next_look`.
  std::size_t allow(std::size_t wanted, std::size_t active, Descriptors present,
                    TimePoint time) noexcept;

  /// Watches for peaks between the calls of `allow`. It is due at `next_look`.
  void look(std::size_t active, Descriptors present, TimePoint time) noexcept;
  [[nodiscard]] TimePoint next_look() const noexcept { return next_look_; }

 private:
  struct Use {
    std::size_t active = 0;
    /// Without the accepted ones.
    std::size_t open = 0;
    TimePoint time{};
  };

  static Use use_of(std::size_t active, Descriptors present, TimePoint time) noexcept;
  [[nodiscard]] std::size_t how_many_more(std::size_t active, Descriptors present,
                                          TimePoint time) const noexcept;
  [[nodiscard]] std::size_t how_many_fit(double each, std::size_t active,
                                         Descriptors present) const noexcept;

  /// From when it was asked with the fewest handlers.
  Use base_{.active = SIZE_MAX};
  /// The look with the highest count, and the one that takes its place when it is forgotten.
  Use peak_;
  Use next_peak_;
  TimePoint peak_ends_;
  TimePoint last_asked_;
  TimePoint next_look_ = TimePoint::max();
};

}  // namespace leat::detail
