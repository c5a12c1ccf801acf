#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <optional>
#include <queue>
#include <random>
#include <utility>
#include <vector>

#include "world.hpp"

namespace tuning::worlds {

inline constexpr double never = std::numeric_limits<double>::infinity();

/// A world's backend, as a state machine with no clock: real stages and the model of a fixed pool
/// both drive it. Times never go back.
class Service {
 public:
  /// Names a request. It is not used again until that has ended.
  using Id = std::size_t;

  struct Reply {
    Id id;
    Outcome outcome;
  };

  explicit Service(const World& world);

  /// Begins a request for the item that was `number`th to arrive.
  Id request(double time, std::uint64_t number);
  /// No reply follows.
  void cancel(double time, Id id);

  /// When `advance` should next be called.
  [[nodiscard]] double next_time() const;
  /// Does what is due at that time, which may give a reply.
  std::optional<Reply> advance();

 private:
  enum class State : std::uint8_t { timed, queued, sharing, ended };

  struct Request {
    double work = 0;
    Outcome outcome = Outcome::success;
    State state = State::ended;
    /// Whether it counts in the load, and whether anybody still waits for it.
    bool loads = false;
    bool wanted = false;
  };

  using Due = std::pair<double, Id>;
  using Schedule = std::priority_queue<Due, std::vector<Due>, std::greater<>>;

  [[nodiscard]] bool during_event() const;
  [[nodiscard]] bool tenant_is_on() const;
  [[nodiscard]] double capacity() const;
  /// The requests in flight, with the tenant's and `more`, over the capacity.
  [[nodiscard]] double utilization(double more) const;
  [[nodiscard]] double sharing_speed() const;
  [[nodiscard]] double next_change() const;
  [[nodiscard]] double next_shared_end() const;

  double draw_work();
  bool chance(double share) { return std::uniform_real_distribution<>()(random_) < share; }
  void move_to(double time);
  bool meet_event(Id id, std::uint64_t number);
  void serve(Id id);
  void end_after(Id id, double delay, Outcome outcome, bool loads);
  void release(Request& request);
  void fill_servers();

  const World& world_;
  std::mt19937_64 random_;
  double time_ = 0;
  std::vector<Request> requests_;
  std::vector<Id> free_;
  double in_flight_ = 0;
  Schedule timed_;
  std::deque<Id> queued_;
  /// Under processor sharing: by how much work each will have had when it ends, and has had now.
  Schedule sharing_;
  double work_given_ = 0;
  double tokens_;
};

}  // namespace tuning::worlds
