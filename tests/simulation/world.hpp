#pragma once

// What the tasks of one program share.

#include <array>
#include <cstddef>
#include <mutex>
#include <vector>

#include <leat/runtime.hpp>

#include "dice.hpp"
#include "oracle.hpp"

namespace simulation {

class Waiting;

class World {
 public:
  static constexpr int permits = 3;
  static constexpr int pool_size = 2;

  struct Tool {
    bool lent = false;
    /// Stays set if its user is cancelled or fails.
    bool half_used = false;
    Counted counted{};
  };

  World(Dice& dice, leat::Duration its_tick, bool on_virtual_time);

  /// Runs beside the program, and never returns. A random program may well wait for what nobody
  /// will do, so after `ticks` this ends every such wait. Whatever waits after that has hung.
  leat::Task<> watch(std::size_t ticks);

  /// Once the program has ended: takes what is left, and checks that all has been given back.
  leat::Task<> audit();

  /// Every delay is a few of these.
  const leat::Duration tick;
  Tally closing;
  Tally streams;

  std::array<leat::Channel<Ticket>, 3> channels;
  leat::Event event;
  leat::Event always_set;
  leat::Promise<Ticket> promise;
  Tally promises_set;
  Tally promises_delivered;

  leat::Mutex mutex;
  /// Not atomic, so that TSan checks the mutex.
  bool mutex_held = false;

  leat::SharedMutex shared_mutex;
  bool being_written = false;
  Tally readers;

  struct News {
    int number;
    Counted counted{};
  };
  leat::Broadcast<News> news{2};
  /// Keeps the numbers of the news in the order of sending, on real threads.
  std::mutex news_mutex;
  Tally news_sent;

  leat::Semaphore semaphore{permits};
  Tally permits_held;

  leat::Pool<Tool> pool;
  Tally tools_lent;
  Tally tools_in_making;

  /// Never held across a sleep.
  leat::Mutex stock_mutex;
  leat::Condition restocked;
  int stock = 0;

 private:
  friend Waiting;

  leat::Task<Tool> make_tool();
  leat::Task<> end_waits();
  void inspect() const;
  [[nodiscard]] bool has_reason(const Waiting& waiting) const;

  bool simulated_;
  std::uint64_t tool_seed_;
  Tally tools_begun_;
  std::vector<const Waiting*> waits_;
};

/// What a task waits for.
struct Want {
  enum class Kind {
    time,
    item,
    room,
    event,
    promise,
    mutex,
    permits,
    tool,
    stock,
    reading,
    writing,
    news
  };

  Kind kind;
  /// Which channel, how many permits, or the number of the news.
  std::size_t number = 0;
};

/// Declares a wait for its own lifetime, so that the world can ask whether it should have ended.
class Waiting {
 public:
  Waiting(World& world, const Frame& its_frame, Want its_want)
      : frame(its_frame), want(its_want), world_(world) {
    if (world_.simulated_) world_.waits_.push_back(this);
  }
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;

  ~Waiting() {
    if (world_.simulated_) std::erase(world_.waits_, this);
  }

  const Frame& frame;
  Want want;
  leat::TimePoint deadline = leat::TimePoint::max();
  bool shielded = false;

 private:
  World& world_;
};

}  // namespace simulation
