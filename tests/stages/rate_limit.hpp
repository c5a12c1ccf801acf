#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <utility>

#include <leat/stages.hpp>

namespace support {

/// A backend that limits its rate, in a way that is drawn at random, and a stage that calls it.
class RateLimit {
 public:
  using Seconds = std::chrono::duration<double>;

  struct Outcome {
    double part_of_rate = 0;
    double part_refused = 0;
  };

  RateLimit(std::uint64_t seed, double highest_rate) : random_(seed) {
    rate_ = std::round(between(5, highest_rate));
    service_ = between(0.005, 0.5);
    burst_ = between(2, std::max(rate_, 3.0));
    has_windows_ = random_() % 3 == 0;
    advice_ = static_cast<Advice>(random_() % 3);
    refuses_at_once_ = random_() % 3 == 0;
    has_even_times_ = random_() % 2 == 0;
  }

  [[nodiscard]] std::string describe() const {
    return fmt::format("{}/s {}, {:.0f} ms {}, advice {}, {}", rate_,
                       has_windows_ ? "in windows" : fmt::format("burst {:.0f}", burst_),
                       1000 * service_, has_even_times_ ? "even" : "exponential",
                       static_cast<int>(advice_), refuses_at_once_ ? "at once" : "prompt");
  }

  Outcome measure(Seconds length) {
    leat::simulate([&]() -> leat::Task<> {
      start_ = leat::now();
      leat::Stage<int> stage({}, [this](int /*item*/) { return serve(); });
      stage.on_drop([](int /*item*/) {});
      leat::Supervisor supervisor(stage);
      (void)co_await leat::timeout(length, supervisor.run([&]() -> leat::Task<> {
        while (true) co_await stage.inject(0);
      }));
    });
    return {taken_ / (rate_ * length.count()), refused_ / (taken_ + refused_)};
  }

 private:
  /// What delay a refusal names.
  enum class Advice { none, exact, one_second };

  double between(double low, double high) {
    return std::exp(std::uniform_real_distribution(std::log(low), std::log(high))(random_));
  }

  /// Takes a token, or gives the time until there is one.
  std::optional<Seconds> admit() {
    const double time = Seconds(leat::now() - start_).count();
    const double before = std::exchange(last_, time);
    if (!has_windows_) tokens_ = std::min(burst_, tokens_ + rate_ * (time - before));
    if (has_windows_ && std::floor(time) > std::floor(before)) tokens_ = rate_;
    if (tokens_ < 1)
      return Seconds(has_windows_ ? std::floor(time) + 1 - time : (1 - tokens_) / rate_);
    --tokens_;
    return std::nullopt;
  }

  leat::Task<> serve() {
    const std::optional<Seconds> wait = admit();
    ++(wait ? refused_ : taken_);
    if (!wait) {
      const double spread = has_even_times_ ? 1 : std::exponential_distribution(1.0)(random_);
      co_await leat::sleep(Seconds(service_ * spread));
      co_return;
    }
    if (!refuses_at_once_) co_await leat::sleep(Seconds(service_ / 10));
    if (advice_ == Advice::none) throw leat::Overloaded();
    const Seconds delay = advice_ == Advice::exact ? *wait : Seconds(1);
    throw leat::Overloaded(std::chrono::ceil<leat::Duration>(delay));
  }

  std::mt19937_64 random_;
  double rate_;
  double service_;
  double burst_;
  bool has_windows_;
  Advice advice_;
  bool refuses_at_once_;
  bool has_even_times_;

  leat::TimePoint start_;
  double last_ = -1;
  double tokens_ = 0;
  double taken_ = 0;
  double refused_ = 0;
};

}  // namespace support
