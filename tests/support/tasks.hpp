#pragma once

// Small tasks and items that many tests need.

#include <chrono>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

#include <leat/runtime.hpp>

using namespace std::chrono_literals;

namespace support {

using Ints = std::vector<int>;
using Trace = std::vector<std::string>;

inline auto forever() {
  return leat::sleep(leat::Duration::max());
}

inline leat::Task<int> value_after(leat::Duration delay, int value) {
  co_await leat::sleep(delay);
  co_return value;
}

inline leat::Task<> throw_after(leat::Duration delay, std::string message) {
  co_await leat::sleep(delay);
  throw std::runtime_error(message);
}

/// The code of the `std::system_error` that `call` throws, or zero.
template <class Call>
std::error_code error_of(Call call) {
  try {
    (void)call();
  } catch (const std::system_error& error) {
    return error.code();
  }
  return {};
}

/// Measures `leat::now()`, so virtual time under `simulate`.
class Stopwatch {
 public:
  [[nodiscard]] leat::Duration elapsed() const { return leat::now() - start_; }

 private:
  leat::TimePoint start_ = leat::now();
};

/// Adds its name to a trace when it is destroyed.
class Witness {
 public:
  Witness(Trace& trace, std::string name) : trace_(&trace), name_(std::move(name)) {}
  Witness(Witness&& other) noexcept
      : trace_(std::exchange(other.trace_, nullptr)), name_(std::move(other.name_)) {}

  ~Witness() {
    if (trace_ != nullptr) trace_->push_back(name_);
  }

 private:
  Trace* trace_;
  std::string name_;
};

/// The least that an item can offer: no default constructor, copy or assignment.
/// One that has been moved from holds -1.
struct Token {
  explicit Token(int given) noexcept : value(given) {}
  Token(Token&& other) noexcept : value(std::exchange(other.value, -1)) {}
  int value;
};

/// Takes the log's messages, for its own lifetime.
class CapturedLog {
 public:
  explicit CapturedLog(leat::log::Level level = leat::log::Level::warning) {
    leat::log::set_level(level);
  }
  CapturedLog(const CapturedLog&) = delete;
  CapturedLog& operator=(const CapturedLog&) = delete;

  ~CapturedLog() {
    leat::log::set_sink(std::move(sink_before_));
    leat::log::set_level(level_before_);
  }

  /// Each is "level: message".
  Trace lines;

 private:
  leat::log::Level level_before_ = leat::log::level();
  leat::log::Sink sink_before_ =
      leat::log::set_sink([this](leat::log::Level level, std::string_view message) {
        // Whether a loop stalls depends on the machine and the sanitizers, and not on the test.
        if (message.starts_with("stall: ")) return;
        lines.push_back(fmt::format("{}: {}", level, message));
      });
};

}  // namespace support

/// A test whose body is a task on virtual time.
#define SIMULATED_TEST(name) LEAT_TASK_TEST(name, leat::simulate, DOCTEST_ANONYMOUS(task_test_))

#define LEAT_TASK_TEST(name, runner, body) \
  static leat::Task<> body();              \
  TEST_CASE(name) {                        \
    runner(body);                          \
  }                                        \
  static leat::Task<> body()
