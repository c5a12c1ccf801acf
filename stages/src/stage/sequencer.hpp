#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <leat/runtime/detail/ring.hpp>
#include <leat/stages/detail/parcel.hpp>

namespace leat::detail {

/// Puts the parcels of an `ordered` stage back in the order in which their loads were taken.
/// A worker leaves its parcel here and goes on. One worker at a time delivers those at the front.
class Sequencer {
 public:
  /// `window` bounds what is taken and not yet delivered.
  explicit Sequencer(std::size_t window) noexcept : room_(window) {}

  [[nodiscard]] std::size_t room() const noexcept { return room_; }
  [[nodiscard]] bool empty() const noexcept { return slots_.empty(); }

  /// Does all that `open` could fail at. `make` makes a parcel.
  template <class Make>
  void prepare(Make make) {
    slots_.make_room();
    if (!spares_.empty()) return;
    // Every parcel may be a spare at once.
    spares_.reserve(std::bit_ceil(slots_.size() + 1));
    spares_.push_back(make());
  }

  /// Gives a load that uses `width` of the window its ticket.
  std::uint64_t open(std::size_t width) noexcept {
    slots_.push(Slot{std::move(spares_.back()), width});
    spares_.pop_back();
    room_ -= width;
    return first_ticket_ + slots_.size() - 1;
  }

  /// Exchanges the load's parcel for an empty one.
  void fill(std::uint64_t ticket, std::unique_ptr<Parcel>& parcel) noexcept {
    Slot& slot = slots_[ticket - first_ticket_];
    std::swap(slot.parcel, parcel);
    slot.filled = true;
  }

  /// The first parcel, if it is ready and nobody is delivering it. `close` must follow.
  Parcel* claim() noexcept {
    if (claimed_ || slots_.empty() || !slots_.front().filled) return nullptr;
    claimed_ = true;
    return slots_.front().parcel.get();
  }

  /// The claimed parcel is empty now.
  void close() noexcept {
    spares_.push_back(std::move(slots_.front().parcel));
    room_ += slots_.front().width;
    slots_.pop();
    ++first_ticket_;
    claimed_ = false;
  }

 private:
  struct Slot {
    std::unique_ptr<Parcel> parcel;
    std::size_t width;
    bool filled = false;
  };

  Ring<Slot> slots_;
  std::vector<std::unique_ptr<Parcel>> spares_;
  std::uint64_t first_ticket_ = 0;
  std::size_t room_;
  bool claimed_ = false;
};

}  // namespace leat::detail
