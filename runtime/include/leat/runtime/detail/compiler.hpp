#pragma once

#if __cplusplus < 202002L
#error "leat needs C++20: compile with -std=c++20."
#elif defined(__clang__)
#if __clang_major__ < 19
#error \
    "leat needs Clang 19 or later: it relies on coroutine fixes that older ones lack. On Debian 12: apt install clang-19."
#endif
#elif defined(__GNUC__) && __GNUC__ < 13
#error \
    "leat needs GCC 13 or later, or Clang 19 or later: GCC 12 destroys temporaries inside a co_await twice. On Debian 12: apt install clang-19."
#endif

// It marks a parameter that the result borrows, so that Clang reports a result which outlives it.
#if !defined(__clang__)
#pragma GCC diagnostic ignored_attributes "clang::lifetimebound"
#endif

#include <cstdint>

namespace leat::detail {

/// For a static_assert that should fire only when its template is used.
template <class...>
inline constexpr bool never = false;

/// `object`, with its address held in a register from here on. In a coroutine, Clang would
/// otherwise load it from the frame again after each step of taking a lock.
template <class T>
[[gnu::always_inline]] inline T& in_register(T& object) noexcept {
  T* address = &object;
  asm volatile("" : "+r"(address));
  return *address;
}

inline void prefetch_for_writing(const void* address) noexcept {
#if defined(__x86_64__)
  // The builtin asks only to read, unless the program is built for a newer processor.
  asm volatile("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

/// About where the thread's stack ends now. It grows downwards.
[[gnu::always_inline]] inline std::uintptr_t stack_position() noexcept {
#if defined(__x86_64__)
  // The builtin would cost the caller a register, for a frame pointer.
  std::uintptr_t position = 0;
  asm volatile("mov %%rsp, %0" : "=r"(position));
  return position;
#else
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
#endif
}

#if defined(__SANITIZE_ADDRESS__)
inline constexpr bool address_sanitizer = true;
#elif defined(__has_feature)
inline constexpr bool address_sanitizer = __has_feature(address_sanitizer);
#else
inline constexpr bool address_sanitizer = false;
#endif

}  // namespace leat::detail
