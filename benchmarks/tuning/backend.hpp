#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <queue>
#include <random>
#include <string_view>
#include <vector>

#include <leat/runtime.hpp>

namespace tuning {

using Seconds = std::chrono::duration<double>;

/// How service times spread around their mean.
enum class Spread {
  constant,
  exponential,
  lognormal,  ///< With a sigma of 1.
  bimodal,    ///< Nine in ten take 0.4 times the mean, and the rest 6.4 times, each within 20%.
};

std::string_view to_string(Spread spread);

/// How a backend answers one request.
struct Answer {
  Seconds after;  ///< The mean, for a success.
  bool success = true;
};

/// Gives the answer from the number of requests in flight, this one included, and the time.
using Curve = std::function<Answer(double in_flight, Seconds time)>;

/// `base` for up to `knee` requests at once, and past it `base * (in_flight / knee)^power`.
Curve knee_at(double knee, Seconds base, double power = 1.5);

/// `base`, however many requests there are.
Curve pure_wait(Seconds base);

struct Model {
  Curve curve;
  std::size_t servers = 0;  ///< If set, requests queue inside the backend for one of these.
  double rate_limit = 0;    ///< If set, requests beyond this many a second are refused.
};

/// A simulated service, on the loop's clock.
class Backend {
 public:
  Backend(Model model, Spread spread, std::uint64_t seed);

  /// Gives whether the request succeeded.
  leat::Task<bool> request();

  [[nodiscard]] Seconds elapsed() const { return leat::now() - start_; }

 private:
  double draw();
  bool take_token(Seconds now);
  Seconds wait_for_server(Seconds now, Seconds service);

  Model model_;
  Spread spread_;
  std::mt19937_64 random_;
  leat::TimePoint start_ = leat::now();
  std::size_t in_flight_ = 0;
  std::priority_queue<Seconds, std::vector<Seconds>, std::greater<>> servers_free_at_;
  Seconds tokens_spent_until_{};
};

}  // namespace tuning
