#pragma once

// How many entries to read next.
//
// An entry that waits here for room in a stage could be running in another consumer. So nothing is
// read while a handler waits for such room. Reads start small and grow, which keeps the last one
// from going far past it.

#include <cstddef>

#include <leat/runtime/detail/fiber.hpp>

namespace leat::detail::redis {

class ReadSize {
 public:
  /// Marks the running task as one that runs a handler, for its own lifetime.
  class Watch : public ListNode {
   public:
    explicit Watch(ReadSize& size) noexcept { size.handlers_.push_back(*this); }
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch() { unlink(); }

   private:
    friend ReadSize;
    Fiber& fiber_ = this_fiber();
  };

  /// For handlers that are known to call a stage, which may have room for just one.
  void expect_stage() noexcept { size_ = smallest_ = 1; }

  /// At most `room`, and 0 while a stage is full.
  std::size_t next(std::size_t room) noexcept;
  void note_read(std::size_t asked, std::size_t given) noexcept;

 private:
  List<Watch> handlers_;
  std::size_t smallest_ = 16;
  std::size_t size_ = smallest_;
};

}  // namespace leat::detail::redis
