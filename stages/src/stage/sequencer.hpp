#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <leat/runtime/detail/ring.hpp>

namespace leat::detail {

/// Puts the outputs of an `ordered` stage back in the order in which their inputs were taken.
/// A worker leaves its outputs here and goes on. One worker at a time delivers those at the front.
class Sequencer {
 public:
  /// How many outputs a buffer has, and how many inputs are done once they have been passed on.
  struct Counts {
    std::size_t outputs = 0;
    std::size_t inputs = 0;
  };

  /// `window` bounds what is taken and not yet delivered.
  explicit Sequencer(std::size_t window) noexcept : room_(window) {}

  [[nodiscard]] std::size_t room() const noexcept { return room_; }

  /// Does all that the other calls could fail at, for one more `open`.
  void prepare() {
    slots_.make_room();
    spares_.reserve(std::bit_ceil(slots_.size() + spares_.size() + 1));
  }

  /// Gives inputs that use `width` of the window their ticket.
  std::uint64_t open(std::size_t width) noexcept {
    slots_.push(Slot{.width = width});
    room_ -= width;
    return first_ticket_ + slots_.size() - 1;
  }

  /// Takes a worker's buffer of outputs, and leaves it an empty one or none.
  void fill(std::uint64_t ticket, std::shared_ptr<void>& buffer, Counts counts) noexcept {
    Slot& slot = slots_[ticket - first_ticket_];
    slot.buffer = std::move(buffer);
    slot.counts = counts;
    if (spares_.empty()) return;
    buffer = std::move(spares_.back());
    spares_.pop_back();
  }

  /// Swaps `buffer` for the first one, if that is ready and nobody is delivering it.
  /// `close` must follow.
  std::optional<Counts> claim(std::shared_ptr<void>& buffer) noexcept {
    if (claimed_ || slots_.empty() || !slots_.front().counts) return std::nullopt;
    claimed_ = true;
    buffer.swap(slots_.front().buffer);
    return slots_.front().counts;
  }

  void close() noexcept {
    if (slots_.front().buffer) spares_.push_back(std::move(slots_.front().buffer));
    room_ += slots_.front().width;
    slots_.pop();
    ++first_ticket_;
    claimed_ = false;
  }

 private:
  struct Slot {
    std::size_t width;
    std::shared_ptr<void> buffer{};
    std::optional<Counts> counts{};
  };

  Ring<Slot> slots_;
  std::vector<std::shared_ptr<void>> spares_;
  std::uint64_t first_ticket_ = 0;
  std::size_t room_;
  bool claimed_ = false;
};

}  // namespace leat::detail
