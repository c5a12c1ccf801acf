#include "system/thread_stack.hpp"

#include <pthread.h>

#include <cstddef>

namespace leat::detail {
namespace {

struct StackBounds {
  void* lowest = nullptr;
  std::size_t size = 0;
};

/// Empty on a main thread that cannot read /proc.
StackBounds find_stack_bounds() noexcept {
  StackBounds bounds;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return bounds;
  pthread_attr_getstack(&attributes, &bounds.lowest, &bounds.size);
  pthread_attr_destroy(&attributes);
  return bounds;
}

}  // namespace

std::uintptr_t stack_left_below(std::uintptr_t position) noexcept {
  constexpr std::uintptr_t cautious_guess = std::uintptr_t{256} << 10;
  thread_local const StackBounds bounds = find_stack_bounds();
  // The caller may be on a stack that another library has made.
  const std::uintptr_t left = position - reinterpret_cast<std::uintptr_t>(bounds.lowest);
  return left < bounds.size ? left : cautious_guess;
}

}  // namespace leat::detail
