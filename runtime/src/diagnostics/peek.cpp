#include "diagnostics/peek.hpp"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace leat::detail {

std::size_t peek(const void* address, void* copy, std::size_t size) noexcept {
  // A piece is promised only whole or not at all, so the first ends with its page.
  constexpr std::size_t least_page = 4096;
  const auto start = reinterpret_cast<std::uintptr_t>(address);
  const std::size_t first = std::min(size, least_page - start % least_page);
  const std::array<iovec, 2> from{{{reinterpret_cast<void*>(start), first},
                                   {reinterpret_cast<void*>(start + first), size - first}}};
  const iovec to{copy, size};
  const long copied = syscall(SYS_process_vm_readv, gettid(), &to, 1L, from.data(), 2L, 0L);
  return static_cast<std::size_t>(std::max(copied, 0L));
}

std::string peek_text(const char* address, std::size_t most) {
  std::string text(most, '\0');
  peek(address, text.data(), most);
  text.resize(std::strlen(text.c_str()));
  return text;
}

}  // namespace leat::detail
