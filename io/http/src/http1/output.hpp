#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

#include <leat/io/any_stream.hpp>
#include <leat/runtime/event.hpp>

namespace leat::http::detail::http1 {

/// Gathers messages for one send. It holds memory only while it holds bytes.
/// Once a send has failed or been cancelled, nothing more is sent.
class Output {
 public:
  Output(AnyStream& stream, Duration transfer_time) noexcept
      : stream_(stream), transfer_time_(transfer_time) {}

  void set_transfer_time(Duration time) noexcept { transfer_time_ = time; }

  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] bool broken() const noexcept { return broken_; }
  /// Whether it broke because the peer took too long.
  [[nodiscard]] bool timed_out() const noexcept { return timed_out_; }
  /// Whether `size` more bytes can be gathered without an allocation.
  [[nodiscard]] bool has_room_for(std::size_t size) const noexcept {
    return size < capacity - size_;
  }

  /// Appends each of `parts`, which are string views. It is inline so that a literal is copied
  /// without a call.
  template <class... Parts>
  [[gnu::always_inline]] void append(const Parts&... parts) {
    const std::size_t size = (std::string_view(parts).size() + ...);
    if (size == 0) return;
    if (!block_) [[unlikely]] {
      take_block();
    }
    if (has_room_for(size)) [[likely]] {
      char* next = block_.get() + std::exchange(size_, size_ + size);
      ((next = put(next, parts)), ...);
    } else {
      (append_slowly(parts), ...);
    }
  }
  /// Most numbers have a few digits, for which this takes fewer steps than `std::to_chars`.
  void append_number(std::uint64_t number) {
    std::size_t digits = 1;
    for (std::uint64_t rest = number; rest >= 10; rest /= 10) ++digits;
    if (!block_ || !has_room_for(digits)) return append_slowly(std::to_string(number));
    size_ += digits;
    for (char* next = block_.get() + size_; digits > 0; --digits, number /= 10) {
      *--next = static_cast<char>('0' + number % 10);
    }
  }

  /// Says that `bytes`, a literal, may come next. They can then be sent early, one at a time, to
  /// see whether the peer is still there.
  void offer_probe_bytes(std::string_view bytes) noexcept { probe_bytes_ = bytes; }
  /// Appends one of them. False if there is none.
  bool append_probe_byte();
  /// Ends the offer, and gives those that were not appended. Call it before appending more.
  std::string_view take_probe_bytes() noexcept { return std::exchange(probe_bytes_, {}); }

  /// Sends what has gathered, and then `tail`, most of which is not copied if it is large. It waits
  /// for a flush that is under way.
  Task<> flush(std::string_view tail = {});

 private:
  static constexpr std::size_t capacity = leat::detail::block_size;

  static char* put(char* place, std::string_view bytes) noexcept {
    if (!bytes.empty()) std::memcpy(place, bytes.data(), bytes.size());
    return place + bytes.size();
  }
  void take_block();
  void append_slowly(std::string_view bytes);
  /// Copies as much as fits into the block, and gives the rest.
  std::string_view fill_block(std::string_view bytes);
  Task<> await_turn();

  AnyStream& stream_;
  Duration transfer_time_;
  leat::detail::Block block_;
  std::size_t size_ = 0;
  /// What follows a full block.
  std::string overflow_;
  std::string_view probe_bytes_;
  /// Made when a flush first has to wait for another.
  std::unique_ptr<Event> flushed_;
  bool flushing_ = false;
  bool broken_ = false;
  bool timed_out_ = false;
};

}  // namespace leat::http::detail::http1
