#include "shortage.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <system_error>
#include <thread>
#include <utility>

#include "wrap.hpp"

namespace faults {
namespace {

std::atomic<bool> is_short{false};
std::atomic<Resource> scarce{Resource::memory};
std::atomic<std::ptrdiff_t> grants_left{0};
std::atomic<bool> shortage_lasts{false};

std::atomic<std::ptrdiff_t> blocks{0};
std::atomic<std::ptrdiff_t> in_use{0};
std::atomic<std::ptrdiff_t> most_in_use{PTRDIFF_MAX};

std::ptrdiff_t size_of_block(void* memory) noexcept {
  return static_cast<std::ptrdiff_t>(malloc_usable_size(memory));
}

void* allocate(std::size_t size, std::size_t alignment) {
  const bool past_cap = std::cmp_greater(size, most_in_use - in_use);
  void* memory = nullptr;
  if (past_cap || is_refused(Resource::memory) ||
      posix_memalign(&memory, std::max(alignment, alignof(std::max_align_t)), size) != 0) {
    throw std::bad_alloc();
  }
  blocks.fetch_add(1, std::memory_order_relaxed);
  in_use.fetch_add(size_of_block(memory), std::memory_order_relaxed);
  return memory;
}

void deallocate(void* memory) noexcept {
  if (memory == nullptr) return;
  blocks.fetch_sub(1, std::memory_order_relaxed);
  in_use.fetch_sub(size_of_block(memory), std::memory_order_relaxed);
  std::free(memory);
}

bool lacks_descriptor() noexcept {
  if (!is_refused(Resource::descriptor)) return false;
  errno = EMFILE;
  return true;
}

}  // namespace

Shortage::Shortage(Resource resource, std::size_t granted, bool lasting) noexcept {
  scarce = resource;
  grants_left = static_cast<std::ptrdiff_t>(granted);
  shortage_lasts = lasting;
  is_short = true;
}

Shortage::~Shortage() {
  is_short = false;
}

bool Shortage::struck() noexcept {
  return grants_left < 0;
}

MemoryCap::MemoryCap(std::size_t bytes) noexcept {
  most_in_use = in_use + static_cast<std::ptrdiff_t>(bytes);
}

MemoryCap::~MemoryCap() {
  most_in_use = PTRDIFF_MAX;
}

bool is_refused(Resource resource) noexcept {
  if (!is_short || resource != scarce) return false;
  const std::ptrdiff_t left = grants_left.fetch_sub(1, std::memory_order_relaxed);
  return left == 0 || (left < 0 && shortage_lasts);
}

std::ptrdiff_t blocks_in_use() noexcept {
  return blocks;
}

// NOLINTBEGIN(readability-identifier-naming)
WRAP(void*, malloc, std::size_t size) {
  return is_refused(Resource::memory) ? nullptr : __real_malloc(size);
}

// `std::thread::_M_start_thread`, since libstdc++'s own call of `pthread_create` is out of reach.
// `state` is a `unique_ptr` to a private type, which the ABI passes by address.
WRAP(void, _ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE,
     std::thread* thread, void* state, void (*depend)()) {
  if (is_refused(Resource::thread)) throw std::system_error(EAGAIN, std::generic_category());
  __real__ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE(
      thread, state, depend);
}

WRAP(int, socket, int family, int type, int protocol) {
  return lacks_descriptor() ? -1 : __real_socket(family, type, protocol);
}

WRAP(int, socketpair, int family, int type, int protocol, int* fds) {
  return lacks_descriptor() ? -1 : __real_socketpair(family, type, protocol, fds);
}

WRAP(int, pipe2, int* fds, int flags) {
  return lacks_descriptor() ? -1 : __real_pipe2(fds, flags);
}

WRAP(int, eventfd, unsigned count, int flags) {
  return lacks_descriptor() ? -1 : __real_eventfd(count, flags);
}

WRAP(int, epoll_create1, int flags) {
  return lacks_descriptor() ? -1 : __real_epoll_create1(flags);
}

WRAP(int, open64, const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const auto mode = va_arg(rest, mode_t);
  va_end(rest);
  return lacks_descriptor() ? -1 : __real_open64(path, flags, mode);
}

WRAP(int, fcntl64, int fd, int command, ...) {
  va_list rest;
  va_start(rest, command);
  const auto argument = va_arg(rest, long);
  va_end(rest);
  if (command == F_DUPFD_CLOEXEC && lacks_descriptor()) return -1;
  return __real_fcntl64(fd, command, argument);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace faults

// A sanitizer has its own of every form, so none can be left to call another.
// clang-format off
void* operator new(std::size_t size) { return faults::allocate(size, 1); }
void* operator new[](std::size_t size) { return faults::allocate(size, 1); }
void* operator new(std::size_t size, std::align_val_t to) { return faults::allocate(size, std::size_t(to)); }
void* operator new(std::size_t size, const std::nothrow_t&) noexcept try { return faults::allocate(size, 1); } catch (...) { return nullptr; }
void operator delete(void* memory) noexcept { faults::deallocate(memory); }
void operator delete[](void* memory) noexcept { faults::deallocate(memory); }
void operator delete(void* memory, std::size_t) noexcept { faults::deallocate(memory); }
void operator delete[](void* memory, std::size_t) noexcept { faults::deallocate(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { faults::deallocate(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { faults::deallocate(memory); }
// clang-format on
