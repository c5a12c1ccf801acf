#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <leat/stages/stats.hpp>

namespace leat::detail {

/// Durations, counted in 16 buckets for each power of two. It forgets old samples, half at a time.
class Histogram {
 public:
  /// `weight` is how many items the sample stands for.
  void add(Duration sample, std::size_t weight) noexcept;
  void forget_older_half() noexcept;
  [[nodiscard]] Latency summary() const noexcept;

 private:
  static constexpr unsigned fraction_bits = 4;
  /// Enough for 2^44 ns, which is nearly five hours. Longer samples share the last bucket.
  static constexpr std::size_t bucket_count = (44 - fraction_bits + 1) << fraction_bits;

  struct Half {
    std::array<std::uint32_t, bucket_count> buckets{};
    std::uint64_t weight = 0;
    Duration least = Duration::max();
    Duration greatest{0};
  };

  static std::size_t bucket_of(Duration sample) noexcept;
  static Duration middle_of(std::size_t bucket) noexcept;
  [[nodiscard]] Duration quantile(double fraction) const noexcept;

  Half older_;
  Half newer_;
  std::uint64_t samples_ = 0;
  double total_seconds_ = 0;
};

}  // namespace leat::detail
