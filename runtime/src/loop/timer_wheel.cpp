#include "loop/timer_wheel.hpp"

#include <algorithm>
#include <bit>

namespace leat::detail {
namespace {

std::uint64_t nanoseconds_of(TimePoint time) noexcept {
  return static_cast<std::uint64_t>(time.time_since_epoch().count());
}

void expire_all(List<Timer>& timers) noexcept {
  while (!timers.empty()) timers.pop_front().expire();
}

}  // namespace

void TimerWheel::add(Timer& timer) noexcept {
  const std::uint64_t tick = tick_of(timer);
  if (tick <= current_) {
    due_.push_back(timer);
    return;
  }
  const unsigned slot = slot_of(tick);
  slots_[slot].push_back(timer);
  occupy(slot);
}

void TimerWheel::remove(Timer& timer) noexcept {
  const List<Timer>* const emptied = List<Timer>::remove(timer);
  if (emptied == nullptr || emptied == &due_ || emptied == &undated_) return;
  vacate(static_cast<unsigned>(emptied - slots_.data()));
}

std::optional<TimePoint> TimerWheel::next_event() const noexcept {
  std::uint64_t tick = current_;
  if (due_.empty() && undated_.empty()) {
    const std::optional<unsigned> slot = first_occupied();
    if (!slot) return std::nullopt;
    tick = first_tick_of(*slot);
  }
  const std::uint64_t time = std::min(tick << tick_bits_, nanoseconds_of(TimePoint::max()));
  return TimePoint(Duration(static_cast<Duration::rep>(time)));
}

void TimerWheel::advance(TimePoint time) noexcept {
  const std::uint64_t target = nanoseconds_of(time) >> tick_bits_;
  date_undated(time);
  expire_all(due_);
  while (const std::optional<unsigned> slot = first_occupied()) {
    const std::uint64_t tick = first_tick_of(*slot);
    if (tick > target) break;
    current_ = tick;
    vacate(*slot);
    // A slot of the lowest level holds a single tick.
    if (*slot < slots_in_a_level) {
      expire_all(slots_[*slot]);
    } else {
      add_again(slots_[*slot]);
    }
    expire_all(due_);
  }
  current_ = std::max(current_, target);
}

void TimerWheel::date_undated(TimePoint time) noexcept {
  while (!undated_.empty()) {
    Timer& timer = undated_.pop_front();
    timer.deadline_ = Delay(timer.deadline_.time_since_epoch()).after(time);
    if (timer.deadline_ != TimePoint::max()) add(timer);
  }
}

void TimerWheel::add_again(List<Timer>& timers) noexcept {
  // In a long list each timer is a cache miss, which must end before the next can begin. Coming in
  // from the back as well, until the two meet, has the misses overlap.
  const ListNode* from_back = &timers.back();
  while (!timers.empty()) {
    if (from_back != nullptr && from_back != &timers.front()) from_back = from_back->earlier;
    if (from_back == &timers.front()) from_back = nullptr;
    __builtin_prefetch(from_back);
    add(timers.pop_front());
  }
}

std::uint64_t TimerWheel::tick_of(const Timer& timer) const noexcept {
  const std::uint64_t almost_a_tick = (std::uint64_t{1} << tick_bits_) - 1;
  return (nanoseconds_of(timer.deadline()) + almost_a_tick) >> tick_bits_;
}

unsigned TimerWheel::slot_of(std::uint64_t tick) const noexcept {
  const auto highest_difference = static_cast<unsigned>(63 - std::countl_zero(tick ^ current_));
  const unsigned level = highest_difference / digit_bits;
  const unsigned digit = static_cast<unsigned>(tick >> (level * digit_bits)) % slots_in_a_level;
  return level * slots_in_a_level + digit;
}

std::optional<unsigned> TimerWheel::first_occupied() const noexcept {
  if (occupied_words_ == 0) return std::nullopt;
  const auto word = static_cast<unsigned>(std::countr_zero(occupied_words_));
  return word * word_bits + static_cast<unsigned>(std::countr_zero(occupied_slots_[word]));
}

std::uint64_t TimerWheel::first_tick_of(unsigned slot) const noexcept {
  const unsigned shift = slot / slots_in_a_level * digit_bits;
  const std::uint64_t higher_digits = (current_ >> shift) / slots_in_a_level * slots_in_a_level;
  return (higher_digits + slot % slots_in_a_level) << shift;
}

void TimerWheel::occupy(unsigned slot) noexcept {
  const unsigned word = slot / word_bits;
  occupied_slots_[word] |= std::uint64_t{1} << (slot % word_bits);
  occupied_words_ |= std::uint64_t{1} << word;
}

void TimerWheel::vacate(unsigned slot) noexcept {
  const unsigned word = slot / word_bits;
  occupied_slots_[word] &= ~(std::uint64_t{1} << (slot % word_bits));
  if (occupied_slots_[word] == 0) occupied_words_ &= ~(std::uint64_t{1} << word);
}

}  // namespace leat::detail
