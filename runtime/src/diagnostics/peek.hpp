#pragma once

// Reads memory that another thread may be changing or freeing, as a profiler does. The kernel makes
// the copy, so a bad address is a failed read and not a crash. What is read may be stale or torn.

#include <array>
#include <cstddef>
#include <string>

namespace leat::detail {

/// Gives how many bytes it copied: fewer than `size` where the mapping ends, and none where a
/// filter refuses `process_vm_readv`.
std::size_t peek(const void* address, void* copy, std::size_t size) noexcept;

/// Up to `most` bytes, or those before a zero byte.
std::string peek_text(const char* address, std::size_t most);

/// The bytes of a `T`. Call nothing on it but accessors that are not virtual, and follow its
/// pointers only with another `Peeked`.
template <class T>
class Peeked {
 public:
  explicit Peeked(const void* address) noexcept
      : whole_(address != nullptr && peek(address, bytes_.data(), sizeof(T)) == sizeof(T)) {}

  explicit operator bool() const noexcept { return whole_; }
  const T* operator->() const noexcept { return reinterpret_cast<const T*>(bytes_.data()); }
  const T& operator*() const noexcept { return *operator->(); }

 private:
  alignas(T) std::array<std::byte, sizeof(T)> bytes_{};
  bool whole_;
};

}  // namespace leat::detail
