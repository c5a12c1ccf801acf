#include "pool.hpp"

#include <algorithm>
#include <new>

namespace leat::http::detail {

ConnectionPool::Lease::Lease(ConnectionPool& pool, std::string origin) : pool_(pool) {
  const std::lock_guard guard(pool_.mutex_);
  origin_ = pool_.origins_.try_emplace(std::move(origin), pool_.max_connections_).first;
  ++origin_->second.leases;
}

ConnectionPool::Lease::~Lease() {
  put_back(Fate::kept);
  permit_.release();
  const std::lock_guard guard(pool_.mutex_);
  end_opening();
  Origin& origin = origin_->second;
  if (--origin.leases == 0 && origin.with_room.empty()) pool_.origins_.erase(origin_);
}

Semaphore::Acquire ConnectionPool::Lease::await_turn() noexcept {
  return origin_->second.permits.acquire();
}

ClientConnection& ConnectionPool::Lease::connection() const noexcept {
  return *entry_->connection;
}

std::optional<Duration> ConnectionPool::Lease::reuse() {
  const TimePoint time = now();
  Entries expired;
  const std::lock_guard guard(pool_.mutex_);
  // The client has no task of its own, so its requests do the sweeping.
  if (time - pool_.last_sweep_ >= std::min<Duration>(pool_.idle_time_, std::chrono::seconds(1))) {
    pool_.last_sweep_ = time;
    if (pool_.idle_time_ != Duration::max()) expired = pool_.take_idle(time - pool_.idle_time_);
  }
  Origin& origin = origin_->second;
  entry_ = pool_.find_room(origin, expired);
  if (!entry_) return std::nullopt;
  const bool was_idle = entry_->users++ == 0;
  if (was_idle) --pool_.idle_count_;
  update_listing(origin, entry_);
  return was_idle ? time - entry_->idle_since : Duration::zero();
}

Task<bool> ConnectionPool::Lease::await_opening() {
  std::shared_ptr<Opening> other;
  {
    const std::lock_guard guard(pool_.mutex_);
    Origin& origin = origin_->second;
    if (origin.takes_one_at_a_time) co_return false;
    std::shared_ptr<Opening>& opening = origin.openings[std::this_thread::get_id()];
    if (!opening) {
      opening = opening_ = std::make_shared<Opening>();
      co_return false;
    }
    other = opening;
  }
  co_await other->ended.wait();
  // After a failure all try for themselves, rather than wait out one `connect_time` after another.
  co_return other->can_be_shared;
}

void ConnectionPool::Lease::end_opening() noexcept {
  if (!opening_) return;
  std::erase_if(origin_->second.openings,
                [&](const auto& each) { return each.second == opening_; });
  std::exchange(opening_, nullptr)->ended.set();
}

void ConnectionPool::Lease::use(std::unique_ptr<ClientConnection> connection) {
  auto entry = std::make_shared<Entry>(Entry{.connection = std::move(connection), .users = 1});
  const std::lock_guard guard(pool_.mutex_);
  entry_ = std::move(entry);
  update_listing(origin_->second, entry_);
  if (opening_) {
    opening_->can_be_shared = entry_->connection->multiplexes();
    origin_->second.takes_one_at_a_time = !opening_->can_be_shared;
    end_opening();
  }
}

void ConnectionPool::Lease::put_back(Fate fate) noexcept {
  if (!entry_) return;
  const TimePoint time = now();
  const std::shared_ptr<Entry> entry = std::move(entry_);
  Entries surplus;
  const std::lock_guard guard(pool_.mutex_);
  --entry->users;
  entry->idle_since = time;
  if (fate == Fate::dropped) entry->is_dropped = true;
  update_listing(origin_->second, entry);
  if (!entry->is_listed || entry->users > 0 || ++pool_.idle_count_ <= pool_.max_idle_) return;
  try {
    surplus = pool_.take_idle(pool_.oldest_idle_time());
  } catch (const std::bad_alloc&) {
    // The next request to end tries again.
  }
}

void ConnectionPool::update_listing(Origin& origin, const std::shared_ptr<Entry>& entry) noexcept {
  const bool has_room = !entry->is_dropped && entry->users < entry->connection->capacity();
  if (has_room == entry->is_listed) return;
  Entries& listed = origin.with_room;
  if (has_room) {
    try {
      listed.push_back(entry);
    } catch (const std::bad_alloc&) {
      return;
    }
  } else {
    listed.erase(std::prev(std::find(listed.rbegin(), listed.rend(), entry).base()));
  }
  entry->is_listed = has_room;
}

std::shared_ptr<ConnectionPool::Entry> ConnectionPool::find_room(Origin& origin, Entries& spent) {
  Entries& listed = origin.with_room;
  const auto take_out = [&](std::size_t index) {
    Entry& entry = *spent.emplace_back(listed[index]);
    listed.erase(listed.begin() + static_cast<std::ptrdiff_t>(index));
    entry.is_listed = false;
    if (entry.users == 0) --idle_count_;
  };
  for (std::size_t index = listed.size(); index-- > 0;) {
    const Entry& entry = *listed[index];
    if (entry.connection->is_for_another_loop()) continue;
    if (entry.users < entry.connection->capacity()) return listed[index];
    take_out(index);
  }
  if (listed.size() + origin.leases > max_connections_) {
    const auto idle = std::find_if(listed.begin(), listed.end(),
                                   [](const auto& entry) { return entry->users == 0; });
    if (idle != listed.end()) take_out(static_cast<std::size_t>(idle - listed.begin()));
  }
  return nullptr;
}

void ConnectionPool::close_and_wait() noexcept {
  for (const auto& [name, origin] : origins_) {
    for (const std::shared_ptr<Entry>& entry : origin.with_room)
      entry->connection->close_and_wait();
  }
}

ConnectionPool::Entries ConnectionPool::take_idle(TimePoint time) {
  Entries taken;
  taken.reserve(idle_count_);
  for (auto each = origins_.begin(); each != origins_.end();) {
    Origin& origin = each->second;
    for (std::shared_ptr<Entry>& entry : origin.with_room) {
      if (entry->users == 0 && entry->idle_since <= time) taken.push_back(std::move(entry));
    }
    std::erase(origin.with_room, nullptr);
    each = origin.leases == 0 && origin.with_room.empty() ? origins_.erase(each) : std::next(each);
  }
  idle_count_ -= taken.size();
  return taken;
}

TimePoint ConnectionPool::oldest_idle_time() const noexcept {
  TimePoint oldest = TimePoint::max();
  for (const auto& [name, origin] : origins_) {
    for (const std::shared_ptr<Entry>& entry : origin.with_room) {
      if (entry->users == 0) oldest = std::min(oldest, entry->idle_since);
    }
  }
  return oldest;
}

}  // namespace leat::http::detail
