#include "supervisor/descriptor_limit.hpp"

#include <algorithm>
#include <cstddef>
#include <random>
#include <vector>

#include "helpers.hpp"

namespace {

constexpr std::size_t most_open = 1024;
constexpr std::size_t most_workers = 512;

/// A stage with an endless backlog, in a process that has other descriptors too.
class Process {
 public:
  struct Others {
    std::size_t files = 10;
    /// How many there are varies, from an eighth fewer up to this.
    std::size_t clients = 0;
  };

  /// Each handler opens `each` descriptors.
  Process(unsigned seed, std::size_t each) : random_(seed), each_(each) {}

  void run(leat::Duration length, Others others) {
    for (const leat::TimePoint end = time_ + length; time_ < end; time_ += 20ms) {
      std::erase_if(handlers_, [&](const Handler& handler) { return handler.ends <= time_; });
      while (handlers_.size() < workers_) start_handler();
      const std::size_t clients = others.clients - draw(0, others.clients / 8);
      // A client may come or go between the two counts.
      const std::size_t miscounted = clients > 0 ? draw(0, 3) : 0;
      look({others.files + clients + miscounted + held_by_handlers(), clients, most_open});
    }
  }

  [[nodiscard]] std::size_t workers() const { return workers_; }
  [[nodiscard]] std::size_t peak() const { return peak_; }

 private:
  struct Handler {
    leat::TimePoint opens;
    leat::TimePoint ends;
  };

  std::size_t draw(std::size_t least, std::size_t most) {
    return std::uniform_int_distribution(least, most)(random_);
  }

  void start_handler() {
    const leat::Duration length = 1ms * draw(usual_ms_ - spread_ms_, usual_ms_ + spread_ms_);
    handlers_.push_back({.opens = time_ + length * late_thirds_ / 3, .ends = time_ + length});
  }

  [[nodiscard]] std::size_t held_by_handlers() const {
    const auto holds = [this](const Handler& handler) { return handler.opens <= time_; };
    return each_ * static_cast<std::size_t>(std::ranges::count_if(handlers_, holds));
  }

  /// As under a tuner, the ceiling doubles once the latest workers have handled an item.
  void look(leat::detail::Descriptors present) {
    peak_ = std::max(peak_, present.open);
    if (time_ >= last_growth_ + 1ms * usual_ms_) ceiling_ = std::min(2 * workers_, most_workers);
    if (workers_ < ceiling_) {
      const std::size_t allowed = rule_.allow(ceiling_, handlers_.size(), present, time_);
      if (allowed > workers_) last_growth_ = time_;
      workers_ = std::max(workers_, allowed);
    }
    if (time_ >= rule_.next_look()) rule_.look(handlers_.size(), present, time_);
  }

  std::mt19937 random_;
  std::size_t each_;
  std::size_t usual_ms_ = draw(80, 1000);
  std::size_t spread_ms_ = draw(0, 1) * usual_ms_ / 2;
  int late_thirds_ = static_cast<int>(draw(0, 2));
  leat::detail::DescriptorLimit rule_;
  leat::TimePoint time_;
  std::vector<Handler> handlers_;
  std::size_t ceiling_ = 8;
  leat::TimePoint last_growth_;
  std::size_t workers_ = 4;
  std::size_t peak_ = 0;
};

}  // namespace

TEST_CASE("a stage that opens no descriptors grows, whenever and however many clients come") {
  for (unsigned seed = 0; seed < 50; ++seed) {
    CAPTURE(seed);
    Process process(seed, 0);
    process.run(100ms * (1 + seed % 3), {});
    process.run(15s, {.clients = 400 + seed * 97 % 600});
    CHECK(process.workers() == most_workers);
  }
}

TEST_CASE("a stage that is held back by others' descriptors grows once those are closed") {
  Process process(1, 0);
  process.run(20ms, {});
  process.run(1min, {.files = 900});
  CHECK(process.workers() < most_workers);
  process.run(20s, {});
  CHECK(process.workers() == most_workers);
}

TEST_CASE("a few descriptors that others open early only delay a stage") {
  Process process(1, 0);
  process.run(20ms, {});
  process.run(10s, {.files = 50});
  CHECK(process.workers() == most_workers);
}

TEST_CASE("the looks at descriptors end soon after a stage has stopped growing") {
  leat::detail::DescriptorLimit rule;
  const leat::detail::Descriptors present{10, 0, most_open};
  const leat::TimePoint start{};
  CHECK(rule.allow(8, 4, present, start) == 8);
  while (rule.next_look() < start + 10s) rule.look(8, present, rule.next_look());
  CHECK(rule.next_look() == leat::TimePoint::max());
}

TEST_CASE("a stage that opens descriptors stays within them, however late it opens them") {
  for (unsigned seed = 0; seed < 50; ++seed) {
    CAPTURE(seed);
    const std::size_t each = 1 + seed % 8;
    const std::size_t clients = seed * 97 % 500;
    Process process(seed, each);
    process.run(1min, {.clients = clients});
    CHECK(process.peak() < most_open);
    CHECK(each * process.workers() > (most_open - clients) / 4);
  }
}
