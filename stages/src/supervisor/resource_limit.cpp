#include "supervisor/resource_limit.hpp"

#include <poll.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

namespace leat::detail {
namespace {

using namespace std::chrono_literals;

/// The pause after a failed start doubles from the first of these to the second. That is often
/// enough to be back at full strength soon, and seldom enough not to pester a database.
constexpr Duration shortest_pause = 100ms;
constexpr Duration longest_pause = 5s;

/// What a handler is taken to open until that has been measured: a child process with its pipes.
constexpr double descriptors_assumed = 8;

/// The part of the descriptors that growth leaves to the rest of the program.
constexpr std::size_t reserved_part = 8;

/// All handlers may hold this part more at once than was seen, as those that start a child do.
constexpr double burst_part = 0.9;

/// Handlers hold more at some moments than at others, so growth goes by the most in this time.
constexpr Duration peak_memory = 5s;

/// With a limit up to this, the count is exact.
constexpr std::size_t sample_size = 1024;

struct Descriptors {
  std::size_t open;
  std::size_t limit;
};

/// Estimates the count from a sample of numbers. That takes one system call, however many are open.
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
  if (size == 0 || poll(sample.data(), size, 0) < 0) return {0, limit};
  const auto is_open = [](const pollfd& each) { return (each.revents & POLLNVAL) == 0; };
  const auto open = std::count_if(sample.begin(), sample.begin() + size, is_open);
  return {static_cast<std::size_t>(open) * limit / size, limit};
}

}  // namespace

void ResourceLimit::note_failed_start(std::size_t workers, TimePoint time) noexcept {
  // Workers that were started together fail together, and count once.
  if (std::exchange(tried_, false)) pause_ = std::clamp(2 * pause_, shortest_pause, longest_pause);
  cap_ = workers;
  step_ = 1;
  next_try_ = time + pause_;
}

std::size_t ResourceLimit::allow(std::size_t wanted, std::size_t workers, std::size_t starting,
                                 TimePoint time) noexcept {
  if (wanted > cap_ && time >= next_try_) {
    // Tries do not overlap, or a stage whose workers all fail slowly would never be without one.
    if (starting == 0) {
      // The last try has not failed.
      if (std::exchange(tried_, true)) pause_ = {};
      cap_ = std::max(cap_, workers) + std::exchange(step_, std::min(2 * step_, wanted));
    }
    next_try_ = time + shortest_pause;
  }
  return std::min(wanted, cap_);
}

std::size_t ResourceLimit::allow_by_descriptors(std::size_t wanted, std::size_t active,
                                                TimePoint time) noexcept {
  const Descriptors present = count_descriptors();
  if (present.open >= most_open_ || time - most_open_at_ > peak_memory) {
    most_open_ = present.open;
    most_open_at_ = time;
  }
  if (!earlier_ || active < earlier_->active) {
    earlier_ = {active, present.open};
    per_handler_ = descriptors_assumed;
  } else if (active > earlier_->active) {
    // The estimate moves in steps, so one step is added to be on the safe side.
    const std::size_t opened = present.open - std::min(present.open, earlier_->descriptors);
    const std::size_t step = present.limit / sample_size;
    per_handler_ = opened == 0 ? 0
                               : static_cast<double>(opened + step) /
                                     static_cast<double>(active - earlier_->active);
  }
  if (per_handler_ == 0) return std::min(wanted, 2 * active);

  const std::size_t usable = present.limit - present.limit / reserved_part;
  const auto spare = static_cast<double>(usable - std::min(usable, most_open_));
  const double for_bursts = burst_part * static_cast<double>(active);
  const double more = std::max(spare / per_handler_ - for_bursts, 0.0) / (1 + burst_part);
  // With none to spare, one more worker still shows whether handlers open any.
  const std::size_t least = active == earlier_->active ? 1 : 0;
  return std::min(wanted, active + std::max(least, static_cast<std::size_t>(more)));
}

}  // namespace leat::detail
