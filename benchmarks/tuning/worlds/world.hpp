#pragma once

// A world is a backend, a load and an event, all drawn from one seed. Its times are in mean service
// times. docs/tuning.md says what is drawn from where.

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>

namespace tuning::worlds {

enum class BackendKind {
  unlimited,
  servers,
  refusing,
  token_bucket,
  thrashing,
  sharing,
  scalability
};
enum class Spread { constant, exponential, lognormal, pareto, bimodal };
enum class Load { backlog, injects, calls, callers, surge };
enum class Event {
  none,
  hiccup,
  refusing_outage,
  hanging_outage,
  some_hang,
  bad_items,
  errors,
  halves,
  doubles,
  tenant,
};

/// How the program meets the backend. All but the first are reported apart.
enum class Setup {
  one_stage,
  several_stages,   ///< Each has a ceiling of its own, as it would in a process of its own.
  no_cancellation,  ///< The backend goes on working for a caller who has left.
  threads,
  overload_noted,   ///< The handler calls `note_overload` before it fails for a refusal.
  overload_thrown,  ///< It throws `Overloaded`, so an injected item is tried again.
};

struct World {
  std::uint64_t seed = 0;
  Setup setup = Setup::one_stage;
  std::size_t stages = 1;

  /// The most items that the backend does in one service time.
  double capacity = 1;
  /// The mean service time, in seconds.
  double unit = 1;
  double length = 1;

  BackendKind backend = BackendKind::unlimited;
  /// The bucket's burst over the capacity, the power of thrashing, or the model's coefficient.
  double severity = 0;
  Spread spread = Spread::constant;

  Load load = Load::backlog;
  /// Arrivals in a service time, or callers, over the capacity.
  double intensity = 1;
  /// Of a call. It is 0 where items are injected.
  double timeout = 0;

  Event event = Event::none;
  double event_begins = 0;
  /// How long it lasts. For a tenant, that is each of its turns on and off.
  double event_length = 0;
  double hang = 0;
  /// The share of items that are errors, or that of the capacity which the tenant takes.
  double share = 0;
  /// Whether errors come at once, and not after the usual time.
  bool prompt_errors = false;
  /// Whether the tenant's requests, and those that hang, count in the backend's load. Otherwise the
  /// tenant takes capacity away, and those that hang cost nothing.
  bool adds_load = false;
};

World draw_world(std::uint64_t seed, Setup setup);
std::string to_string(const World& world);

/// The items that a world would finish in one service time, but for its event.
double usual_rate(const World& world);

/// What an item is worth that ends at `time`.
enum class Outcome : std::uint8_t { success, refusal, error };
double worth(const World& world, Outcome outcome, double arrival, double time);

/// The times at which a world's items arrive.
class Arrivals {
 public:
  explicit Arrivals(const World& world) : world_(world), random_(~world.seed) {}

  /// Under an open load, the time of the next.
  double next();
  /// How many callers there are, and for how long one thinks before its next call.
  [[nodiscard]] std::size_t callers() const;
  double think() { return std::exponential_distribution<>()(random_); }

 private:
  const World& world_;
  std::mt19937_64 random_;
  double time_ = 0;
};

}  // namespace tuning::worlds
