#include "metrics/histogram.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace leat::detail {

void Histogram::add(Duration sample, std::size_t weight) noexcept {
  // Two threads' readings of the clock may reach the lock in either order.
  sample = std::max(sample, Duration::zero());
  newer_.buckets[bucket_of(sample)] += static_cast<std::uint32_t>(weight);
  newer_.weight += weight;
  newer_.least = std::min(newer_.least, sample);
  newer_.greatest = std::max(newer_.greatest, sample);
  ++samples_;
  total_seconds_ += std::chrono::duration<double>(sample).count();
}

void Histogram::forget_older_half() noexcept {
  older_ = std::exchange(newer_, {});
}

Latency Histogram::summary() const noexcept {
  return {quantile(0.5), quantile(0.99), samples_, total_seconds_};
}

std::size_t Histogram::bucket_of(Duration sample) noexcept {
  const auto nanoseconds = static_cast<std::uint64_t>(sample.count());
  const auto width = static_cast<unsigned>(std::bit_width(nanoseconds));
  const unsigned shift = std::max(width, fraction_bits + 1) - (fraction_bits + 1);
  return std::min((std::size_t{shift} << fraction_bits) + (nanoseconds >> shift), bucket_count - 1);
}

Duration Histogram::middle_of(std::size_t bucket) noexcept {
  const std::size_t shift = std::max<std::size_t>(bucket >> fraction_bits, 1) - 1;
  const std::size_t start = (bucket - (shift << fraction_bits)) << shift;
  return Duration(static_cast<Duration::rep>(start + (std::size_t{1} << shift) / 2));
}

Duration Histogram::quantile(double fraction) const noexcept {
  const std::uint64_t weight = older_.weight + newer_.weight;
  if (weight == 0) return Duration::zero();
  std::size_t bucket = 0;
  for (std::uint64_t seen = 0; bucket + 1 < bucket_count; ++bucket) {
    seen += std::uint64_t{older_.buckets[bucket]} + newer_.buckets[bucket];
    if (static_cast<double>(seen) >= fraction * static_cast<double>(weight)) break;
  }
  return std::clamp(middle_of(bucket), std::min(older_.least, newer_.least),
                    std::max(older_.greatest, newer_.greatest));
}

}  // namespace leat::detail
