#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/broadcast.hpp>

namespace leat {

Lagged::Lagged(std::uint64_t missed)
    : std::system_error(Errc::lagged,
                        fmt::format("receive from a broadcast: {} item(s) were missed", missed)),
      missed_(missed) {}

namespace detail {

std::size_t BroadcastState::send(const Item& item) {
  // Before the guard, so that it is destroyed after the release.
  Item pushed_out;
  const Guard guard(lock_);
  if (closed_) fail(Errc::closed, "send to a broadcast");
  entries_.make_room();

  ++sent_;
  std::size_t readers = 0;
  for (Subscription& subscription : subscriptions_) {
    if (subscription.receivers_.empty()) {
      ++readers;
      continue;
    }
    Receiver& receiver = subscription.receivers_.front();
    receiver.item = item;
    subscription.next_ = sent_;
    subscription.receivers_.wake(receiver);
  }
  entries_.push_into_room(Entry{readers > 0 ? item : nullptr, readers});
  if (entries_.size() > capacity_) {
    pushed_out = std::move(entries_.front().item);
    entries_.pop();
  }
  pop_finished();
  return subscribers_;
}

void BroadcastState::close() noexcept {
  const Guard guard(lock_);
  closed_ = true;
  for (Subscription& subscription : subscriptions_) subscription.receivers_.wake_all();
}

bool BroadcastState::closed() noexcept {
  const Guard guard(lock_);
  return closed_;
}

std::size_t BroadcastState::subscribers() noexcept {
  const Guard guard(lock_);
  return subscribers_;
}

BroadcastState::Item BroadcastState::take(std::uint64_t number) noexcept {
  Entry& entry = entries_[number - oldest()];
  if (--entry.readers > 0) return entry.item;
  Item item = std::move(entry.item);
  pop_finished();
  return item;
}

void BroadcastState::pop_finished() noexcept {
  while (!entries_.empty() && entries_.front().readers == 0) entries_.pop();
}

BroadcastState::Subscription::Subscription(std::shared_ptr<BroadcastState> state) noexcept
    : state_(std::move(state)) {
  const Guard guard(state_->lock_);
  next_ = state_->sent_;
  state_->subscriptions_.push_back(*this);
  ++state_->subscribers_;
}

BroadcastState::Subscription::~Subscription() {
  std::uint64_t end = 0;
  {
    const Guard guard(state_->lock_);
    unlink();
    --state_->subscribers_;
    receivers_.wake_all();
    end = state_->sent_;
  }
  // One at a time, so that each is destroyed outside the lock.
  while (true) {
    Item unread;
    const Guard guard(state_->lock_);
    next_ = std::max(next_, state_->oldest());
    if (next_ >= end) return;
    unread = state_->take(next_++);
  }
}

bool BroadcastState::Subscription::receive(Receiver& receiver, Waits waits) noexcept {
  const Guard guard(state_->lock_);
  if (const std::uint64_t oldest = state_->oldest(); next_ < oldest) {
    receiver.missed = oldest - std::exchange(next_, oldest);
  } else if (next_ < state_->sent_) {
    receiver.item = state_->take(next_++);
  } else if (!state_->closed_) {
    if (waits == Waits::yes) receivers_.park(receiver);
    return false;
  }
  return true;
}

}  // namespace detail
}  // namespace leat
