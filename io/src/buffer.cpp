#include <cstdlib>
#include <cstring>
#include <new>

#include <leat/io/buffer.hpp>

#include "drivers/io_driver.hpp"

namespace leat::detail {
namespace {

struct Spare {
  Spare* next;
};

// A block that is kept would hide a use after free from the sanitizer.
constexpr std::size_t most_spares = address_sanitizer ? 0 : 512;

constinit thread_local Spare* spares = nullptr;
constinit thread_local std::size_t spare_count = 0;
/// One for each block that this thread has had to allocate. So a loop that only frees what another
/// has received keeps none.
constinit thread_local std::size_t spare_limit = 0;

}  // namespace

Block take_block() noexcept {
  if (spares == nullptr) {
    if (spare_limit != most_spares) ++spare_limit;
    return Block(static_cast<char*>(std::malloc(block_size)));
  }
  --spare_count;
  return Block(reinterpret_cast<char*>(std::exchange(spares, spares->next)));
}

void RecycleBlock::operator()(char* block) const noexcept {
  if (spare_count == spare_limit || IoDriver::here() == nullptr) {
    std::free(block);
    return;
  }
  ++spare_count;
  spares = ::new (block) Spare{spares};
}

void free_spare_blocks() noexcept {
  while (spares != nullptr) std::free(take_block().release());
  spare_limit = 0;
}

}  // namespace leat::detail

namespace leat {

Buffer::Buffer(detail::Block block, std::size_t size) noexcept : size_(size) {
  constexpr std::size_t most_copied = detail::block_size / 8;
  if (size == 0) return;
  void* const copy = size <= most_copied ? std::malloc(size) : nullptr;
  if (copy != nullptr) {
    bytes_.reset(static_cast<char*>(std::memcpy(copy, block.get(), size)));
  } else {
    bytes_ = {block.release(), Free{true}};
  }
}

void Buffer::Free::operator()(char* bytes) const noexcept {
  if (is_block) {
    detail::RecycleBlock()(bytes);
  } else {
    std::free(bytes);
  }
}

}  // namespace leat
