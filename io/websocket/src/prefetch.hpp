#pragma once

#include <cstddef>

namespace leat::websocket::detail {

/// Starts to bring all of `object` into the cache.
template <class T>
void prefetch(const T& object) noexcept {
  constexpr std::size_t line_size = 64;
  for (std::size_t offset = 0; offset < sizeof(T); offset += line_size) {
    __builtin_prefetch(reinterpret_cast<const char*>(&object) + offset);
  }
}

}  // namespace leat::websocket::detail
