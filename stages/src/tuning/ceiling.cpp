#include "tuning/ceiling.hpp"

#include <algorithm>
#include <utility>

namespace leat::detail {
namespace {

// A run of failures is no accident once it is as long as this many successes usually take.
constexpr double missed_successes = 16;

constexpr std::size_t stall_growth = 4;
constexpr std::uint64_t hardly_ever = std::uint64_t{1} << 32U;

}  // namespace

Ceiling::Ceiling(std::size_t start, std::size_t lowest, std::size_t highest)
    : lowest_(lowest),
      highest_(highest),
      value_(std::clamp(start, lowest, highest)),
      search_(Bracket(value_, Bracket::Way::up, lowest, highest)) {}

std::optional<Move> Ceiling::observe(const Reading& reading) {
  if (stalled_since_ && completions(reading) == completions(progress_)) return std::nullopt;
  if (lowest_ == highest_) return std::nullopt;
  const std::optional<std::string_view> resumed = end_stall(reading);
  const std::size_t before = search_.workers();
  search_.observe(reading);
  if (search_.workers() < before) failing_.since = reading;
  const std::optional<std::string_view> failing = watch_failures(reading);
  if (failing) search_.observe(reading);
  return move_to(search_.workers(), failing.value_or(resumed.value_or(search_.reason())));
}

std::optional<Move> Ceiling::scan(const Reading& reading) {
  if (completions(reading) != completions(progress_)) {
    const std::optional<Move> move = stalled_since_ ? observe(reading) : std::nullopt;
    latency_ = mean_latency(sample_between(progress_, reading, value_));
    progress_ = reading;
    return move;
  }
  if (reading.waiting == 0 || value_ == highest_) return std::nullopt;

  // Items may only be slow, and slower the more of them run, in which case a flood of workers
  // would cause the next stall. So the ceiling creeps until completions are overdue.
  const std::chrono::duration<double> stalled =
      reading.time - stalled_since_.value_or(reading.time);
  if (!stalled_since_) stalled_since_ = reading.time;
  const std::size_t raise = stalled.count() > 2 * latency_ ? (stall_growth - 1) * value_ : 1;
  return move_to(value_ + std::min(raise, highest_ - value_), "a backlog and no completion");
}

std::uint64_t Ceiling::completions_until_reading() const {
  if (lowest_ == highest_) return hardly_ever;
  return stalled_since_ ? 1 : search_.completions_until_reading();
}

std::optional<std::chrono::nanoseconds> Ceiling::time_until_reading() const {
  return stalled_since_ ? std::nullopt : search_.time_until_reading();
}

std::optional<std::string_view> Ceiling::end_stall(const Reading& reading) {
  if (!std::exchange(stalled_since_, std::nullopt)) return std::nullopt;
  if (reading.busy > 2 * search_.workers()) search_.discard();
  return "completions resumed";
}

// When everything fails, either this stage overloads the backend or the backend is down. Halving
// the ceiling cures the first, and spends fewer items on the second.
std::optional<std::string_view> Ceiling::watch_failures(const Reading& reading) {
  if (reading.successes > failing_.last_success.successes) {
    const FailureRun run = std::exchange(failing_, {.last_success = reading, .since = reading});
    if (!run.outage || !run.best_before) return std::nullopt;
    restart_search(*run.best_before, Bracket::Way::up);
    return "successes resumed";
  }

  const auto failures = static_cast<double>(reading.failures - failing_.since.failures);
  const auto in_flight = static_cast<double>(std::max(failing_.since.busy, value_));
  const double usual_share = success_share(sample_between({}, failing_.last_success, value_));
  if (failures < std::max(2 * in_flight, missed_successes / usual_share)) return std::nullopt;

  failing_.since = reading;
  failing_.best_before = failing_.best_before.value_or(search_.best());
  failing_.outage = search_.workers() == lowest_;
  restart_search(std::max(search_.workers() / 2, lowest_), Bracket::Way::down);
  return "every item fails";
}

void Ceiling::restart_search(std::size_t best, Bracket::Way way) {
  search_.restart(Bracket(best, way, lowest_, highest_));
}

std::optional<Move> Ceiling::move_to(std::size_t to, std::string_view reason) {
  if (to == value_) return std::nullopt;
  return Move{.from = std::exchange(value_, to), .to = to, .reason = reason};
}

}  // namespace leat::detail
