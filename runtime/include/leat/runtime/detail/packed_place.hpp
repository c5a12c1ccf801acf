#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <source_location>

namespace leat::detail {

/// A `std::source_location` in six bytes, with no alignment. It is the address of a constant, and
/// Linux loads programs and libraries below 2^48 even where addresses can be longer.
class PackedPlace {
 public:
  PackedPlace() = default;
  explicit PackedPlace(std::source_location place) noexcept {
    const std::uint64_t address = std::bit_cast<std::uintptr_t>(place);
    std::memcpy(bytes_.data(), reinterpret_cast<const std::byte*>(&address) + low_bytes, size);
  }

  [[nodiscard]] std::source_location get() const noexcept {
    std::uint64_t address = 0;
    std::memcpy(reinterpret_cast<std::byte*>(&address) + low_bytes, bytes_.data(), size);
    return std::bit_cast<std::source_location>(static_cast<std::uintptr_t>(address));
  }

 private:
  static constexpr std::size_t size = 6;
  static constexpr std::size_t low_bytes = std::endian::native == std::endian::little ? 0 : 2;

  std::array<std::byte, size> bytes_{};
};

}  // namespace leat::detail
