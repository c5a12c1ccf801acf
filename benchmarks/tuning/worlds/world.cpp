#include "world.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

namespace tuning::worlds {
namespace {

constexpr double load_before_surge = 0.1;
constexpr double surge_begins = 0.3;
constexpr double surge_ends = 0.7;

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed * 0x9e3779b97f4a7c15U) {}

  double between(double low, double high) {
    return std::uniform_real_distribution<>(low, high)(random_);
  }
  double log_between(double low, double high) {
    return std::exp(between(std::log(low), std::log(high)));
  }
  bool coin() { return between(0, 1) < 0.5; }

  template <class Enum>
  Enum up_to(Enum last) {
    return static_cast<Enum>(std::uniform_int_distribution<>(0, static_cast<int>(last))(random_));
  }

 private:
  std::mt19937_64 random_;
};

void draw_backend(World& world, Dice& dice) {
  using enum BackendKind;
  world.backend = dice.up_to(scalability);
  world.spread = dice.up_to(Spread::bimodal);
  if (world.backend == token_bucket) world.severity = dice.log_between(0.5, 10);
  if (world.backend == thrashing) world.severity = dice.between(1.3, 3);
  if (world.backend == sharing) world.severity = dice.between(0.1, 1);
  if (world.backend == scalability) world.severity = dice.between(0, 2);
}

void draw_load(World& world, Dice& dice) {
  using enum Load;
  world.load = dice.up_to(surge);
  if (world.load == injects) world.intensity = dice.between(0.3, 0.9);
  if (world.load == calls) world.intensity = dice.log_between(0.3, 3);
  if (world.load == callers) world.intensity = dice.log_between(1, 10);
  if (world.load == surge) world.intensity = dice.between(0.8, 2);
  if (world.load == calls || world.load == callers || (world.load == surge && dice.coin())) {
    world.timeout = dice.log_between(3, 20);
  }
}

void draw_event(World& world, Dice& dice) {
  using enum Event;
  world.event = dice.up_to(tenant);
  world.event_begins = world.length * dice.between(0.2, 0.5);
  world.event_length = world.length * dice.between(0.05, 0.15);
  world.hang = dice.between(20, 100);
  world.prompt_errors = dice.coin();
  world.adds_load = dice.coin();
  if (world.event == hiccup) world.event_length = dice.between(5, 20);
  if (world.event == errors) world.share = dice.between(0.02, 0.2);
  if (world.event == tenant) world.share = dice.between(0.4, 0.75);
}

template <class Enum, std::size_t size>
const char* name_of(Enum value, const std::array<const char*, size>& names) {
  return names.at(static_cast<std::size_t>(value));
}

}  // namespace

World draw_world(std::uint64_t seed, Setup setup) {
  Dice dice(seed);
  World world{.seed = seed, .setup = setup};
  world.capacity = std::round(dice.log_between(2, 400));
  world.unit = dice.log_between(0.002, 5);
  world.length = std::clamp(80'000 / world.capacity, 600.0, 4000.0);
  draw_backend(world, dice);
  draw_load(world, dice);
  draw_event(world, dice);
  if (setup == Setup::several_stages) {
    world.stages = static_cast<std::size_t>(std::min(dice.between(2, 9), world.capacity));
  }
  return world;
}

std::string to_string(const World& world) {
  constexpr std::array backends{"unlimited", "servers", "refusing",   "bucket",
                                "thrashing", "sharing", "scalability"};
  constexpr std::array spreads{"constant", "exponential", "lognormal", "pareto", "bimodal"};
  constexpr std::array loads{"backlog", "injects", "calls", "callers", "surge"};
  constexpr std::array events{"none",      "hiccup",    "refusing-outage", "hanging-outage",
                              "some-hang", "bad-items", "errors",          "halves",
                              "doubles",   "tenant"};
  const auto if_set = [](const char* name, double value) {
    return value > 0 ? fmt::format("{}{:.2g}", name, value) : "";
  };
  return fmt::format("{} {}{} of {:.3g} s, {}, {} {:.2g}{}, {}{} at {:.0f} of {:.0f}{}",
                     world.capacity, name_of(world.backend, backends), if_set(" ", world.severity),
                     world.unit, name_of(world.spread, spreads), name_of(world.load, loads),
                     world.intensity, if_set(" within ", world.timeout),
                     name_of(world.event, events), if_set(" ", world.share), world.event_begins,
                     world.length,
                     world.stages > 1 ? fmt::format(", {} stages", world.stages) : "");
}

double usual_rate(const World& world) {
  if (world.load == Load::callers) return world.capacity * std::min(world.intensity / 2, 1.0);
  const double load = world.capacity * std::min(world.intensity, 1.0);
  if (world.load != Load::surge) return load;
  return std::lerp(world.capacity * load_before_surge, load, surge_ends - surge_begins);
}

double worth(const World& world, Outcome outcome, double arrival, double time) {
  const bool called = world.timeout > 0;
  if (outcome != Outcome::success) return outcome == Outcome::refusal && !called ? -1 : 0;
  if (called) return time - arrival <= world.timeout ? 1 : 0;
  return world.load == Load::backlog ? 1 : 0.5 + 0.5 / (1 + (time - arrival) / 10);
}

double Arrivals::next() {
  const double part = time_ / world_.length;
  const bool calm = world_.load == Load::surge && (part < surge_begins || part >= surge_ends);
  const double rate = world_.capacity * (calm ? load_before_surge : world_.intensity);
  return time_ += std::exponential_distribution<>(rate)(random_);
}

std::size_t Arrivals::callers() const {
  return static_cast<std::size_t>(std::round(world_.capacity * world_.intensity));
}

}  // namespace tuning::worlds
