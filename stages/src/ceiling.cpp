#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include <leat/stages/detail/ceiling.hpp>

namespace leat::detail {

Ceiling::Ceiling(std::size_t start, std::size_t lowest, std::size_t highest)
    : lowest_(lowest), highest_(highest), value_(std::clamp(start, lowest, highest)) {}

std::optional<Move> Ceiling::observe(const Reading& reading) {
  completions_ = reading.successes + reading.failures;
  if (before_stall_) {
    if (completions_ == completions_at_scan_) return std::nullopt;
    const auto before = static_cast<double>(*std::exchange(before_stall_, std::nullopt));
    return move_to(before, "completions resumed", reading);
  }
  if (completions_ < due_) return std::nullopt;

  const auto workers = static_cast<double>(value_);
  const std::optional<Reading> start = std::exchange(window_, reading);
  due_ = completions_ +
         static_cast<std::uint64_t>(std::max(8 / (step_ * step_), 1.5 * workers / step_));
  if (!start) return std::nullopt;
  const double busy = reading.busy_seconds - start->busy_seconds;
  const double elapsed = std::chrono::duration<double>(reading.time - start->time).count();
  if (busy <= 0.9 * workers * elapsed) return std::nullopt;

  const auto successes = static_cast<double>(reading.successes - start->successes);
  const double score = std::pow(workers, 0.75) * successes / busy;
  const bool rose = !score_ || score > *score_;
  score_ = score;
  if (!rose) direction_ = -direction_;
  step_ = std::clamp(step_ * (rose ? 1.25 : 0.5), 0.1, std::numbers::ln2);
  const double distance = std::max(1.0, std::abs(workers * std::expm1(direction_ * step_)));
  return move_to(workers + (direction_ * distance), rose ? "it helped" : "it hurt", reading);
}

std::optional<Move> Ceiling::scan(const Reading& reading) {
  const std::uint64_t completions = reading.successes + reading.failures;
  if (completions != completions_at_scan_) {
    const auto move = before_stall_ ? observe(reading) : std::nullopt;
    completions_at_scan_ = completions;
    return move;
  }
  if (reading.waiting == 0) return std::nullopt;
  if (!before_stall_) before_stall_ = value_;
  return move_to(4 * static_cast<double>(value_), "a backlog and no completion", reading);
}

std::uint64_t Ceiling::completions_until_reading() const {
  return before_stall_ || due_ <= completions_ ? 1 : due_ - completions_;
}

std::optional<std::chrono::nanoseconds> Ceiling::time_until_reading() const {
  return std::nullopt;
}

std::optional<Move> Ceiling::move_to(double target, std::string_view reason,
                                     const Reading& reading) {
  const auto to = static_cast<std::size_t>(
      std::clamp(std::round(target), static_cast<double>(lowest_), static_cast<double>(highest_)));
  window_.reset();
  completions_ = reading.successes + reading.failures;
  due_ = completions_ + (2 * std::max(reading.busy, to));
  if (to == value_) return std::nullopt;
  return Move{std::exchange(value_, to), to, reason};
}

}  // namespace leat::detail
