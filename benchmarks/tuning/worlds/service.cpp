#include "service.hpp"

#include <algorithm>
#include <cmath>

namespace tuning::worlds {
namespace {

constexpr double refusal_time = 0.2;
constexpr double hiccup_factor = 10;
constexpr double hanging_share = 0.1;

double burst_of(const World& world) {
  return std::max(world.severity * world.capacity, 1.0);
}

}  // namespace

Service::Service(const World& world)
    : world_(world), random_(world.seed), tokens_(burst_of(world)) {}

bool Service::during_event() const {
  return time_ >= world_.event_begins && time_ < world_.event_begins + world_.event_length;
}

bool Service::tenant_is_on() const {
  return world_.event == Event::tenant && time_ >= world_.event_begins &&
         std::fmod(time_ - world_.event_begins, 2 * world_.event_length) < world_.event_length;
}

double Service::capacity() const {
  double factor = 1;
  if (time_ >= world_.event_begins && world_.event == Event::halves) factor = 0.5;
  if (time_ >= world_.event_begins && world_.event == Event::doubles) factor = 2;
  if (tenant_is_on()) factor = 1 - world_.share;
  return std::max(world_.capacity * factor, 1.0);
}

double Service::utilization(double more) const {
  if (!tenant_is_on() || !world_.adds_load) return (in_flight_ + more) / capacity();
  return (in_flight_ + more + world_.capacity - capacity()) / world_.capacity;
}

double Service::sharing_speed() const {
  const double load = utilization(0);
  return load <= 1 ? 1 : 1 / (load * (1 + world_.severity * (load - 1)));
}

// A factor with a mean of 1.
double Service::draw_work() {
  switch (world_.spread) {
    case Spread::constant:
      break;
    case Spread::exponential:
      return std::exponential_distribution<>()(random_);
    case Spread::lognormal:
      return std::lognormal_distribution<>(-0.5, 1)(random_);
    case Spread::pareto: {
      const double least = 0.3467;
      const double draw = 1 - std::uniform_real_distribution<>()(random_);
      return std::min(least / std::pow(draw, 1 / 1.5), 100.0);
    }
    case Spread::bimodal:
      return chance(0.9) ? 0.4 : 6.4;
  }
  return 1;
}

void Service::move_to(double time) {
  const double passed = std::max(time - time_, 0.0);
  if (world_.backend == BackendKind::sharing) work_given_ += passed * sharing_speed();
  if (world_.backend == BackendKind::token_bucket) {
    tokens_ = std::min(tokens_ + passed * capacity(), burst_of(world_));
  }
  time_ += passed;
}

Service::Id Service::request(double time, std::uint64_t number) {
  move_to(time);
  if (free_.empty()) {
    free_.push_back(requests_.size());
    requests_.emplace_back();
  }
  const Id id = free_.back();
  free_.pop_back();
  requests_[id] = {.work = draw_work(), .wanted = true};
  if (!meet_event(id, number)) serve(id);
  return id;
}

/// True if the event has settled what becomes of the request.
bool Service::meet_event(Id id, std::uint64_t number) {
  using enum Event;
  const double place = static_cast<double>(number) / usual_rate(world_) - world_.event_begins;
  const bool is_bad = world_.event == bad_items && place >= 0 && place < world_.event_length;
  if (is_bad || (world_.event == errors && chance(world_.share))) {
    requests_[id].outcome = Outcome::error;
    if (world_.prompt_errors) end_after(id, refusal_time, Outcome::error, false);
    return world_.prompt_errors;
  }
  if (world_.event == hiccup && during_event()) requests_[id].work *= hiccup_factor;
  if (world_.event == refusing_outage && during_event()) {
    end_after(id, refusal_time, Outcome::refusal, false);
    return true;
  }
  const bool outage = world_.event == hanging_outage && during_event();
  if (outage ||
      (world_.event == some_hang && time_ >= world_.event_begins && chance(hanging_share))) {
    end_after(id, world_.hang, Outcome::error, outage && world_.adds_load);
    return true;
  }
  return false;
}

void Service::serve(Id id) {
  Request& request = requests_[id];
  const double load = utilization(1);
  double slowdown = 1;
  switch (world_.backend) {
    case BackendKind::unlimited:
      break;
    case BackendKind::servers:
      request.state = State::queued;
      queued_.push_back(id);
      return fill_servers();
    case BackendKind::refusing:
      if (in_flight_ >= std::round(capacity())) {
        return end_after(id, refusal_time, Outcome::refusal, false);
      }
      break;
    case BackendKind::token_bucket:
      if (tokens_ < 1) return end_after(id, refusal_time, Outcome::refusal, false);
      --tokens_;
      break;
    case BackendKind::thrashing:
      slowdown = std::pow(std::max(1.0, load), world_.severity);
      break;
    case BackendKind::sharing:
      request.state = State::sharing;
      request.loads = true;
      ++in_flight_;
      return sharing_.emplace(work_given_ + request.work, id), void();
    case BackendKind::scalability:
      slowdown = (1 + world_.severity * load + load * load) / (2 + world_.severity);
      break;
  }
  end_after(id, request.work * slowdown, request.outcome, true);
}

void Service::end_after(Id id, double delay, Outcome outcome, bool loads) {
  Request& request = requests_[id];
  request.state = State::timed;
  request.outcome = outcome;
  request.loads = loads;
  if (loads) ++in_flight_;
  timed_.emplace(time_ + delay, id);
}

void Service::fill_servers() {
  while (!queued_.empty() && in_flight_ < std::round(capacity())) {
    const Id id = queued_.front();
    queued_.pop_front();
    if (requests_[id].state == State::ended) {
      free_.push_back(id);
    } else {
      end_after(id, requests_[id].work, requests_[id].outcome, true);
    }
  }
}

void Service::release(Request& request) {
  request.state = State::ended;
  if (std::exchange(request.loads, false)) --in_flight_;
  fill_servers();
}

// The request stays in its schedule, which frees its id when it gets there.
void Service::cancel(double time, Id id) {
  move_to(time);
  requests_[id].wanted = false;
  if (world_.setup != Setup::no_cancellation) release(requests_[id]);
}

/// When the capacity next changes, which matters to requests that are under way.
double Service::next_change() const {
  if (time_ < world_.event_begins) return world_.event_begins;
  if (world_.event != Event::tenant) return never;
  const double turns = std::floor((time_ - world_.event_begins) / world_.event_length) + 1;
  // A little late, so that rounding cannot leave the time just before it.
  return world_.event_begins + turns * world_.event_length + 1e-6;
}

double Service::next_shared_end() const {
  if (sharing_.empty()) return never;
  return time_ + std::max(sharing_.top().first - work_given_, 0.0) / sharing_speed();
}

double Service::next_time() const {
  return std::min({timed_.empty() ? never : timed_.top().first, next_shared_end(), next_change()});
}

std::optional<Service::Reply> Service::advance() {
  const double time = next_time();
  Schedule* const due = !timed_.empty() && timed_.top().first <= time ? &timed_
                        : next_shared_end() <= time                   ? &sharing_
                                                                      : nullptr;
  move_to(time);
  if (due == nullptr) return fill_servers(), std::nullopt;
  const Id id = due->top().second;
  due->pop();
  release(requests_[id]);
  free_.push_back(id);
  return requests_[id].wanted ? std::optional(Reply{id, requests_[id].outcome}) : std::nullopt;
}

}  // namespace tuning::worlds
