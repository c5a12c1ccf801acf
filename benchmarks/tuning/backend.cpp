#include "backend.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace tuning {

using namespace std::chrono_literals;

std::string_view to_string(Spread spread) {
  constexpr std::array names{"constant", "exponential", "lognormal", "bimodal"};
  return names.at(static_cast<std::size_t>(spread));
}

Curve knee_at(double knee, Seconds base, double power) {
  return [=](double in_flight, Seconds /*time*/) {
    return Answer{base * std::pow(std::max(1.0, in_flight / knee), power)};
  };
}

Curve pure_wait(Seconds base) {
  return [=](double /*in_flight*/, Seconds /*time*/) { return Answer{base}; };
}

Backend::Backend(Model model, Spread spread, std::uint64_t seed)
    : model_(std::move(model)), spread_(spread), random_(seed) {
  for (std::size_t i = 0; i < model_.servers; ++i) servers_free_at_.emplace(0);
}

leat::Task<bool> Backend::request() {
  const Seconds now = elapsed();
  Answer answer = model_.curve(static_cast<double>(++in_flight_), now);
  if (model_.rate_limit > 0 && !take_token(now)) answer = {.after = 1ms, .success = false};
  if (answer.success) answer.after *= draw();
  if (model_.servers > 0) answer.after += wait_for_server(now, answer.after);
  co_await leat::sleep(answer.after);
  --in_flight_;
  co_return answer.success;
}

// A factor with a mean of 1.
double Backend::draw() {
  switch (spread_) {
    case Spread::constant:
      break;
    case Spread::exponential:
      return std::exponential_distribution<>()(random_);
    case Spread::lognormal:
      return std::lognormal_distribution<>(-0.5, 1)(random_);
    case Spread::bimodal: {
      const double mode = std::bernoulli_distribution(0.9)(random_) ? 0.4 : 6.4;
      return mode * std::uniform_real_distribution<>(0.8, 1.2)(random_);
    }
  }
  return 1;
}

// A token bucket that holds a tenth of a second's worth.
bool Backend::take_token(Seconds now) {
  if (tokens_spent_until_ > now) return false;
  tokens_spent_until_ =
      std::max<Seconds>(tokens_spent_until_, now - 100ms) + Seconds(1 / model_.rate_limit);
  return true;
}

Seconds Backend::wait_for_server(Seconds now, Seconds service) {
  const Seconds start = std::max(now, servers_free_at_.top());
  servers_free_at_.pop();
  servers_free_at_.push(start + service);
  return start - now;
}

}  // namespace tuning
