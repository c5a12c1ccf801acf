#include "fixed_pool.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "service.hpp"

namespace tuning::worlds {
namespace {

constexpr double most_workers = 512;

class FixedPool {
 public:
  FixedPool(const World& world, std::size_t workers)
      : world_(world), service_(world), arrivals_(world), idle_(workers) {
    if (world.load == Load::callers) {
      for (std::size_t i = 0; i < arrivals_.callers(); ++i) due_.push(arrivals_.think());
    } else if (world.load != Load::backlog) {
      due_.push(arrivals_.next());
    }
  }

  double run() {
    while (true) {
      start_what_can();
      const double arrival = due_.empty() ? never : due_.top();
      const double expiry =
          world_.timeout > 0 && !items_.empty() ? items_.front().arrival + world_.timeout : never;
      const double reply = service_.next_time();
      time_ = std::min({arrival, expiry, reply});
      if (time_ > world_.length) return score_;
      if (time_ == reply) {
        if (const auto ended = service_.advance()) finish(*ended);
      } else if (time_ == expiry) {
        expire();
      } else {
        due_.pop();
        items_.push_back({time_});
        if (world_.load != Load::callers) due_.push(arrivals_.next());
      }
    }
  }

 private:
  struct Item {
    double arrival;
    std::optional<Service::Id> request{};
    bool finished = false;
  };

  Item& item(std::uint64_t number) { return items_[number - first_]; }

  void start_what_can() {
    while (idle_ > 0) {
      if (world_.load == Load::backlog) items_.push_back({time_});
      if (next_ == first_ + items_.size()) return;
      Item& next = item(next_++);
      if (world_.timeout > 0 && time_ - next.arrival > world_.timeout / 2) continue;
      next.request = service_.request(time_, next_ - 1);
      numbers_.resize(std::max(numbers_.size(), *next.request + 1));
      numbers_[*next.request] = next_ - 1;
      --idle_;
    }
  }

  void finish(Service::Reply reply) {
    ++idle_;
    if (numbers_[reply.id] < first_) return;
    Item& ended = item(numbers_[reply.id]);
    score_ += worth(world_, reply.outcome, ended.arrival, time_);
    ended.finished = true;
    if (world_.load == Load::callers) due_.push(time_ + arrivals_.think());
    while (!items_.empty() && items_.front().finished) pop();
  }

  void expire() {
    // A thread cannot be cancelled, so it stays busy until its reply comes.
    if (items_.front().request && world_.setup != Setup::threads) {
      service_.cancel(time_, *items_.front().request);
      ++idle_;
    }
    if (world_.load == Load::callers) due_.push(time_ + arrivals_.think());
    do {
      pop();
    } while (!items_.empty() && items_.front().finished);
  }

  void pop() {
    items_.pop_front();
    next_ = std::max(next_, ++first_);
  }

  const World& world_;
  Service service_;
  Arrivals arrivals_;
  std::size_t idle_;
  double time_ = 0;
  double score_ = 0;
  std::priority_queue<double, std::vector<double>, std::greater<>> due_;
  /// From the oldest that has not ended, whose number is `first_`. `next_` is the next to start.
  std::deque<Item> items_;
  std::uint64_t first_ = 0;
  std::uint64_t next_ = 0;
  /// The item of each request, by its id.
  std::vector<std::uint64_t> numbers_;
};

}  // namespace

double score_of_fixed_pool(const World& world, std::size_t workers) {
  return FixedPool(world, workers).run();
}

Reference best_fixed_pool(const World& world) {
  std::map<std::size_t, double> scores;
  Reference best{.workers = 1, .score = -never};
  const auto measure = [&](double count) {
    const auto workers = static_cast<std::size_t>(std::clamp(std::round(count), 1.0, most_workers));
    const auto [entry, is_new] = scores.try_emplace(workers);
    if (is_new) entry->second = score_of_fixed_pool(world, workers);
    if (entry->second > best.score) best = {workers, entry->second};
    return entry->second;
  };
  // From the capacity outwards, for as long as a pool comes near the best. Then in finer steps.
  const bool has_limit = world.backend != BackendKind::unlimited;
  measure(has_limit ? world.capacity : most_workers);
  for (double count = 2 * world.capacity; has_limit && count < 2 * most_workers; count *= 2) {
    if (measure(count) < 0.9 * best.score) break;
  }
  for (double count = world.capacity / 2; has_limit && count >= 1; count /= 2) {
    if (measure(count) < 0.9 * best.score) break;
  }
  for (const double step : {1.4, 1.18, 1.08}) {
    const auto around = static_cast<double>(best.workers);
    measure(around * step);
    if (has_limit) measure(around / step);
  }
  return best;
}

}  // namespace tuning::worlds
