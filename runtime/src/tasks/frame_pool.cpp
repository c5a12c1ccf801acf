#include <leat/runtime/detail/frame_pool.hpp>

namespace leat::detail {

void open_free_lists() noexcept {
  constexpr std::size_t bytes_kept_of_each_size = std::size_t{1} << 20;
  for (std::size_t index = 0; index < free_list_count; ++index) {
    free_lists[index].room = bytes_kept_of_each_size / class_size(index);
  }
}

void close_free_lists() noexcept {
  for (FreeList& list : free_lists) {
    while (FreeList::Block* block = list.first) {
      list.first = block->next;
      ::operator delete(block);
    }
    list.room = 0;
  }
}

}  // namespace leat::detail
