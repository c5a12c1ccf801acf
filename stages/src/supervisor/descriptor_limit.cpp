#include "supervisor/descriptor_limit.hpp"

#include <poll.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include <leat/runtime/detail/accepted_connections.hpp>

namespace leat::detail {
namespace {

using namespace std::chrono_literals;

/// What a handler is taken to open until that has been measured: a child process with its pipes.
constexpr double descriptors_assumed = 8;

/// The part of the descriptors that growth leaves to the rest of the program.
constexpr std::size_t reserved_part = 8;

/// All handlers may hold this part more at once than was seen, as those that start a child do.
constexpr double burst_part = 0.9;

/// A rise of up to this part of the limit may be the error of the count.
constexpr std::size_t error_part = 64;

/// A peak is kept for this long, or up to twice that. Looks go on for as long after growth.
constexpr Duration peak_memory = 5s;
constexpr Duration pause_between_looks = 20ms;

/// Handlers that have started since a peak get this long to open theirs.
constexpr Duration time_to_open = 1s;

/// With a limit up to this, the count is exact.
constexpr std::size_t sample_size = 1024;

}  // namespace

Descriptors count_descriptors() noexcept {
  rlimit limits{};
  getrlimit(RLIMIT_NOFILE, &limits);
  const std::size_t limit = std::min<rlim_t>(limits.rlim_cur, INT_MAX);
  std::array<pollfd, sample_size> sample{};
  const std::size_t size = std::min(sample.size(), limit);
  for (std::size_t index = 0; index < size; ++index) {
    // Descriptors come in patterns, such as the two ends of a pipe, which even steps would follow.
    const std::size_t offset = index % (limit / size);
    sample[index].fd = static_cast<int>((index * limit / size) + offset);
  }
  if (size == 0 || poll(sample.data(), size, 0) < 0) return {0, 0, limit};
  const auto is_open = [](const pollfd& each) { return (each.revents & POLLNVAL) == 0; };
  const auto open = std::count_if(sample.begin(), sample.begin() + size, is_open);
  return {.open = static_cast<std::size_t>(open) * limit / size,
          .accepted = accepted_connections.load(std::memory_order_relaxed),
          .limit = limit};
}

std::size_t DescriptorLimit::allow(std::size_t wanted, std::size_t active, Descriptors present,
                                   TimePoint time) noexcept {
  last_asked_ = time;
  if (active < base_.active) base_ = use_of(active, present, time);
  look(active, present, time);
  next_look_ = time + pause_between_looks;
  return std::min(wanted, active + how_many_more(active, present, time));
}

void DescriptorLimit::look(std::size_t active, Descriptors present, TimePoint time) noexcept {
  if (time >= peak_ends_) {
    peak_ = time < peak_ends_ + peak_memory ? next_peak_ : Use{};
    next_peak_ = {};
    peak_ends_ = time + peak_memory;
  }
  const Use use = use_of(active, present, time);
  if (use.open > next_peak_.open) next_peak_ = use;
  if (use.open > peak_.open) peak_ = use;

  const bool goes_on = active > 0 && time < last_asked_ + peak_memory;
  next_look_ = goes_on ? time + pause_between_looks : TimePoint::max();
}

DescriptorLimit::Use DescriptorLimit::use_of(std::size_t active, Descriptors present,
                                             TimePoint time) noexcept {
  return {active, present.open - std::min(present.open, present.accepted), time};
}

std::size_t DescriptorLimit::how_many_more(std::size_t active, Descriptors present,
                                           TimePoint time) const noexcept {
  // With none to spare, one more worker still shows whether handlers open any.
  if (active == base_.active) {
    return std::max<std::size_t>(how_many_fit(descriptors_assumed, active, present), 1);
  }
  if (peak_.open <= base_.open) return active;

  const std::size_t rise = peak_.open - base_.open;
  const bool more_may_come = peak_.active > base_.active && time < peak_.time + time_to_open;
  const std::size_t holders = (more_may_come ? peak_.active : active) - base_.active;
  // The count moves in steps, so one step is added to be on the safe side.
  const std::size_t step = present.limit / sample_size;
  const double each = static_cast<double>(rise + step) / static_cast<double>(holders);
  const std::size_t fitting = how_many_fit(each, active, present);
  // If so small a rise is real, as many handlers again only double it, and there is room for that.
  const bool is_small = rise <= std::min(present.limit / error_part, present.limit - present.open);
  return is_small ? std::max(fitting, active - base_.active) : fitting;
}

std::size_t DescriptorLimit::how_many_fit(double each, std::size_t active,
                                          Descriptors present) const noexcept {
  const std::size_t usable = present.limit - present.limit / reserved_part;
  const auto spare = static_cast<double>(usable - std::min(usable, peak_.open + present.accepted));
  const double for_bursts = burst_part * static_cast<double>(active);
  return static_cast<std::size_t>(std::max(spare / each - for_bursts, 0.0) / (1 + burst_part));
}

}  // namespace leat::detail
