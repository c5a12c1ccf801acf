#pragma once

// Where every thread's free lists get their blocks, and leave those that they have no room for.
//
// Blocks are cut from slabs of 64 KiB. A slab holds one size and is aligned to its length, so a
// block needs no header. Once all of a slab's blocks are back it is a spare, which can be cut to
// any size or have its memory given back to the system. Its addresses are kept for later.

#include <array>
#include <cstddef>
#include <mutex>
#include <span>
#include <vector>

#include <leat/runtime/detail/frame_pool.hpp>
#include <leat/runtime/detail/list.hpp>

namespace leat::detail {

class Slab;

/// Safe from any thread.
class Depot {
 public:
  static Depot& instance() noexcept;

  /// Fills the front of `blocks` with blocks of a size class, and says how many: at least one.
  /// Throws `std::bad_alloc`.
  std::size_t take(std::size_t index, std::span<void*> blocks);

  void give(std::span<void* const> blocks) noexcept;

  /// Gives the memory of all spare slabs back to the system.
  static void release_spares() noexcept { instance().release_spares_beyond(0); }

 private:
  struct SizeClass {
    /// The slabs that have a block to give.
    List<Slab> open;
    std::size_t slab_count = 0;
  };

  Depot() noexcept;

  void add_slab(std::size_t index, std::unique_lock<std::mutex>& guard);
  void populate_spares(std::unique_lock<std::mutex>& guard);
  void add_spare(Slab& slab) noexcept;
  std::byte* take_spare() noexcept;
  void add_vacant(std::byte* bytes) noexcept;
  std::byte* take_vacant();
  void map_more();
  void release_spares_beyond(std::size_t kept) noexcept;

  std::mutex mutex_;
  std::array<SizeClass, size_class_count> classes_;
  List<Slab> spares_;
  std::size_t spare_count_ = 0;
  /// Slabs that have addresses but no memory. It has room for every slab that was ever mapped.
  /// It is a heap with the lowest address on top, so that neighbours leave it together.
  std::vector<std::byte*> vacant_;
  std::size_t mapped_count_ = 0;
};

}  // namespace leat::detail
