// Between finding its list and taking the lock, a waiter that is being cancelled can be served by
// another thread, which is then free to destroy the list. So the cancellation first pins the list,
// on a board that outlives every list, and a list that is destroyed waits for its pins to go.

#include <array>
#include <cstdint>

#include <leat/runtime/detail/spin_lock.hpp>
#include <leat/runtime/detail/wait_list.hpp>

#include "spin.hpp"

namespace leat::detail {
namespace {

/// Keeps a list from being destroyed, if a waiter is still in it once this has been made.
class Pin : public ListNode {
 public:
  explicit Pin(const WaitListBase* list) noexcept : list_(list), board_(board_of(list)) {
    const SpinLock::Held held(board_.lock);
    board_.pins.push_back(*this);
  }
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;

  ~Pin() {
    const SpinLock::Held held(board_.lock);
    unlink();
  }

  static bool is_on(const WaitListBase* list) noexcept {
    Board& board = board_of(list);
    const SpinLock::Held held(board.lock);
    for (const Pin& pin : board.pins) {
      if (pin.list_ == list) return true;
    }
    return false;
  }

 private:
  struct alignas(64) Board {
    SpinLock lock;
    List<Pin> pins;
  };

  static Board& board_of(const WaitListBase* list) noexcept {
    // Several, so that loops which cancel unrelated waits seldom meet.
    static std::array<Board, 61> boards;
    return boards[reinterpret_cast<std::uintptr_t>(list) % boards.size()];
  }

  const WaitListBase* list_;
  Board& board_;
};

}  // namespace

void WaitListBase::outlast_cancellations() const noexcept {
  Backoff backoff;
  while (Pin::is_on(this)) backoff.pause();
}

void Waiter::cancel(Fiber& fiber) noexcept {
  while (WaitListBase* seen = list()) {
    const Pin pin(seen);
    if (list() != seen) continue;

    const Guard guard(seen->lock_);
    if (WaitListBase* present = list()) {
      present->unlink(*this);
      withdrawn();
      fiber.abort();
    }
  }
}

std::string_view Waiter::describe() const noexcept {
  while (const WaitListBase* seen = list()) {
    const Pin pin(seen);
    if (list() == seen) return seen->what_;
  }
  return "its turn";
}

}  // namespace leat::detail
