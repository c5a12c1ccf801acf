// Handlers that wait so briefly that few are measured, and a worker goes from one item straight to
// the next.

#include <array>
#include <cstdint>
#include <random>

#include "helpers.hpp"

namespace {

/// Random callers of a quick stage, some of which give up.
class Crowd {
 public:
  Crowd(std::uint64_t seed, bool has_keys) : random_(seed), has_keys_(has_keys) {}

  leat::Task<> run() {
    if (has_keys_) stage_.key_by(key_of);
    stage_.weigh_by([](const int& item) { return 1U + static_cast<unsigned>(item) % 7; });
    stage_.set_next(sink_);
    stage_.on_error([this](const std::exception_ptr& /*error*/) { ++ended_; });
    leat::Supervisor supervisor(stage_, sink_);
    co_await supervisor.run(leat::when_all(first(callers), [this](int name) { return be(name); }));

    CHECK(ended_ == items);
    CHECK(is_balanced(stage_.stats()));
    CHECK(stage_.stats().done == succeeded_);
    CHECK(stage_.stats().bytes == 0);
  }

 private:
  static constexpr int callers = 20;
  static constexpr int items = 3000;
  static constexpr int keys = 13;
  /// Every so many fail, never end unless they are cancelled, and are injected.
  static constexpr int failing = 97;
  static constexpr int hanging = 41;
  static constexpr int injected = 11;

  static std::size_t key_of(const int& item) { return static_cast<std::size_t>(item % keys); }

  /// The callers share a few values, so that some calls in a row have the same.
  leat::Task<> be(int name) {
    if (name % 4 != 0) co_return co_await ask_all(-1);
    co_await value_.with(name, [this, name] { return ask_all(name); });
  }

  leat::Task<> ask_all(int value) {
    while (next_ < items) {
      const int item = next_++;
      values_.at(static_cast<std::size_t>(item)) = item % injected == 0 ? -1 : value;
      if (item % injected == 0) {
        co_await stage_.inject(item);
        continue;
      }
      if (item % hanging == 0) {
        const auto answer = co_await leat::timeout(1ms, stage_.call(item));
        CHECK(answer.timed_out());
      } else {
        const auto answer = co_await leat::attempt(stage_.call(item));
        CHECK((answer ? *answer : -1) == (item % failing == 0 ? -1 : item));
      }
      ++ended_;
    }
  }

  leat::Task<int> handle(int item) {
    const int* const value = value_.get();
    CHECK((value != nullptr ? *value : -1) == values_.at(static_cast<std::size_t>(item)));
    int& latest = latest_.at(key_of(item));
    if (has_keys_) CHECK(std::exchange(latest, item) <= item);

    if (item % hanging == 0 && item % injected != 0) co_await leat::sleep(1h);
    for (auto turns = random_() % 3; turns > 0; --turns) co_await leat::yield();
    if (has_keys_) CHECK(latest == item);
    if (item % failing == 0) throw std::runtime_error("bad");
    ++succeeded_;
    co_return item;
  }

  std::mt19937_64 random_;
  bool has_keys_;
  leat::TaskLocal<int> value_;
  std::array<int, items> values_{};
  std::array<int, keys> latest_{};
  int next_ = 0;
  int ended_ = 0;
  std::uint64_t succeeded_ = 0;
  leat::Stage<int, int> stage_{fixed(6, items), [this](int item) { return handle(item); }};
  leat::Stage<int> sink_{{}, [this](int /*item*/) { ++ended_; }};
};

}  // namespace

TEST_CASE("calls in quick succession keep their own answers, values, cancellations and keys") {
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    CAPTURE(seed);
    Crowd crowd(seed, seed % 2 == 0);
    leat::simulate({.seed = seed}, &Crowd::run, &crowd);
  }
}

SIMULATED_TEST("a call that is given up as its handler ends does not cancel the next one") {
  constexpr int count = 2000;
  leat::Event give_up;
  leat::Stage<int, int> stage(fixed(1), [&](int item) -> leat::Task<int> {
    co_await leat::yield();
    if (item % 100 == 99) {
      give_up.set();
      give_up.reset();
      co_await leat::shield(leat::when_all(leat::yield(), leat::sleep(1us)));
    }
    co_return item;
  });
  int answers = 0;
  const auto ask = [&](int item) -> leat::Task<> {
    if (item % 100 == 99 && item < 1000) {
      co_await leat::when_any(stage.call(item), give_up.wait());
    } else if (const int answer = co_await stage.call(item); answer == item) {
      ++answers;
    }
  };
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(leat::when_all(first(count), ask));
  CHECK(answers == count - 10);
}

SIMULATED_TEST("after quick items, a burst that waits still gets every idle worker at once") {
  constexpr std::size_t workers = 100;
  Overlap overlap;
  leat::Stage<leat::Duration> stage(fixed(workers), [&](auto time) { return overlap.stay(time); });
  leat::Supervisor supervisor(stage);
  co_await supervisor.run([&]() -> leat::Task<> {
    for (int item = 0; item < 50; ++item) co_await stage.call(10us);
    for (std::size_t item = 0; item < workers; ++item) co_await stage.inject(1s);
    co_await leat::sleep(1us);
    CHECK(overlap.present == workers);
  });
}

SIMULATED_TEST("a quick stage that has fallen behind its injector catches up") {
  leat::Stage<int> stage({}, ignore);
  leat::Supervisor supervisor(stage);
  for (int item = 0; stage.try_inject(item); ++item) {
  }
  co_await supervisor.run([&]() -> leat::Task<> {
    co_await feed(stage, 10'000);
    std::size_t longest = 0;
    for (int item = 0; item < 10'000; ++item) {
      co_await stage.inject(item);
      longest = std::max(longest, stage.stats().queued);
    }
    CHECK(longest <= 512);
  });
}

SIMULATED_TEST("bytes return to zero if a move throws as a worker goes on to the next call") {
  struct Brittle {
    explicit Brittle(bool is_bad) : throws(is_bad) {}
    // NOLINTNEXTLINE(performance-noexcept-move-constructor,bugprone-exception-escape)
    Brittle(Brittle&& other) {
      if (std::exchange(other.throws, false)) throw std::runtime_error("move");
    }
    [[nodiscard]] static std::size_t weight() { return 1000; }
    bool throws = false;
  };
  for (int bad = 500; bad < 520; ++bad) {
    leat::Stage<Brittle> stage(fixed(1),
                               [](const Brittle&) -> leat::Task<> { co_await leat::yield(); });
    const auto ask = [&](int first_item) -> leat::Task<> {
      for (int number = first_item; number < 1000; number += 10) {
        Brittle item(number == bad);
        co_await stage.call(std::move(item));
      }
    };
    leat::Supervisor supervisor(stage);
    const auto outcome = co_await leat::attempt(supervisor.run(leat::when_all(first(10), ask)));
    CHECK(outcome.message() == "move");
    CHECK(stage.stats().bytes == 0);
    CHECK(is_balanced(stage.stats()));
  }
}
