#include "read_size.hpp"

#include <algorithm>

#include <leat/runtime/detail/group.hpp>
#include <leat/stages/detail/request.hpp>

namespace leat::detail::redis {
namespace {

/// Looks inside timeouts and races too.
bool waits_for_room(Fiber& fiber) noexcept {
  // What a fiber on another loop waits for is not this thread's to read.
  if (fiber.may_be_remote() || fiber.wait() == nullptr) return false;
  if (Group* const children = fiber.wait()->as_group()) {
    for (Fiber& child : children->members()) {
      if (waits_for_room(child)) return true;
    }
    return false;
  }
  const auto* const call = dynamic_cast<const CallRequest*>(fiber.wait());
  return call != nullptr && call->state() == CallRequest::State::waiting_for_room;
}

}  // namespace

std::size_t ReadSize::next(std::size_t room) noexcept {
  for (const Watch& handler : handlers_) {
    if (!waits_for_room(handler.fiber_)) continue;
    expect_stage();
    return 0;
  }
  return std::min(size_, room);
}

void ReadSize::note_read(std::size_t asked, std::size_t given) noexcept {
  // A consumer that has been idle starts small again, so that it shares a burst with the others.
  size_ = given < asked ? std::max(given, smallest_) : std::max(size_, asked + asked / 4 + 1);
}

}  // namespace leat::detail::redis
