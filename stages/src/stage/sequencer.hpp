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
    /// The weight of the outputs, in a stage that weighs them.
    std::size_t bytes = 0;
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

  /// Does all that `fill_part` could fail at.
  void prepare_part(std::uint64_t ticket) {
    std::vector<Part>& parts = slots_[ticket - first_ticket_].parts;
    parts.reserve(std::bit_ceil(parts.size() + 1));
  }

  /// `fill`, for inputs of which some will be tried again. Their outputs come later.
  void fill_part(std::uint64_t ticket, std::shared_ptr<void>& buffer, Counts counts) noexcept {
    if (counts.inputs == 0) return;
    slots_[ticket - first_ticket_].parts.push_back({std::move(buffer), counts});
  }

  /// Says that no more outputs will come for a ticket.
  void skip(std::uint64_t ticket) noexcept { slots_[ticket - first_ticket_].counts = Counts{}; }

  /// Swaps `buffer` for the first one, if that is ready and nobody is delivering it.
  /// `close` must follow.
  std::optional<Counts> claim(std::shared_ptr<void>& buffer) noexcept {
    if (claimed_ || slots_.empty()) return std::nullopt;
    if (std::vector<Part>& parts = slots_.front().parts; !parts.empty()) {
      claimed_ = true;
      buffer.swap(parts.front().buffer);
      return parts.front().counts;
    }
    if (!slots_.front().counts) return std::nullopt;
    claimed_ = true;
    buffer.swap(slots_.front().buffer);
    return slots_.front().counts;
  }

  void close() noexcept {
    claimed_ = false;
    if (std::vector<Part>& parts = slots_.front().parts; !parts.empty()) {
      parts.erase(parts.begin());
      return;
    }
    if (slots_.front().buffer) spares_.push_back(std::move(slots_.front().buffer));
    room_ += slots_.front().width;
    slots_.pop();
    ++first_ticket_;
  }

 private:
  struct Part {
    std::shared_ptr<void> buffer;
    Counts counts;
  };

  struct Slot {
    std::size_t width;
    std::shared_ptr<void> buffer{};
    std::optional<Counts> counts{};
    /// The outputs that go before those in `buffer`.
    std::vector<Part> parts{};
  };

  Ring<Slot> slots_;
  std::vector<std::shared_ptr<void>> spares_;
  std::uint64_t first_ticket_ = 0;
  std::size_t room_;
  bool claimed_ = false;
};

}  // namespace leat::detail
