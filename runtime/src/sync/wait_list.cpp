// Between finding its list and taking the lock, a waiter that is being cancelled can be served by
// another thread, which is then free to destroy the list. So the cancellation first pins the list,
// in a table that outlives every list, and a list that is destroyed waits for its pins to go.
// A task dump does the same while it copies what the list is called.

#include <array>
#include <cstdint>

#include <leat/runtime/detail/spin_lock.hpp>
#include <leat/runtime/detail/wait_list.hpp>

#include "sync/spin.hpp"

namespace leat::detail {
namespace {

struct alignas(64) PinBucket {
  SpinLock lock;
  List<Pin> pins;
};

PinBucket& bucket_of(const void* list) noexcept {
  // Several, so that loops which cancel unrelated waits seldom meet.
  static std::array<PinBucket, 61> buckets;
  return buckets[reinterpret_cast<std::uintptr_t>(list) % buckets.size()];
}

}  // namespace

Pin::Pin(const void* list) noexcept : list_(list) {
  PinBucket& bucket = bucket_of(list_);
  const SpinLock::Held held(bucket.lock);
  bucket.pins.push_back(*this);
}

Pin::~Pin() {
  const SpinLock::Held held(bucket_of(list_).lock);
  unlink();
}

bool Pin::is_on(const void* list) noexcept {
  PinBucket& bucket = bucket_of(list);
  const SpinLock::Held held(bucket.lock);
  for (const Pin& pin : bucket.pins) {
    if (pin.list_ == list) return true;
  }
  return false;
}

void WaitListBase::outlast_pins() const noexcept {
  Backoff backoff;
  while (Pin::is_on(this)) backoff.pause();
}

void Waiter::cancel(Fiber& fiber) noexcept {
  WaitListBase* const seen = list();
  if (seen == nullptr) return;
  const Pin pin(seen);
  if (list() == nullptr) return;

  const Guard guard(seen->lock_);
  if (list() == nullptr) return;
  seen->unlink(*this);
  withdrawn();
  fiber.abort();
}

std::string_view Waiter::describe() const noexcept {
  const WaitListBase* const present = list();
  return present != nullptr ? present->what_ : "its turn";
}

}  // namespace leat::detail
