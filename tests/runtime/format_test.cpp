#include "support/tasks.hpp"

using namespace support;

SIMULATED_TEST("outcomes print with fmt") {
  const auto value = co_await leat::attempt(value_after(1s, 7));
  const auto nothing = co_await leat::attempt(leat::yield());
  const auto failure = co_await leat::attempt(throw_after(1s, "no"));
  CHECK(fmt::format("{}, {}, {}", value, nothing, failure) == "7, ok, error: no");

  const auto in_time = co_await leat::timeout(2s, value_after(1s, 7));
  const auto late = co_await leat::timeout(1s, forever());
  CHECK(fmt::format("{}, {}", in_time, late) == "7, timed out");
}

TEST_CASE("codes and levels print as words, with a width") {
  CHECK(fmt::format("{:>8}|{:6}|", leat::Errc::closed, leat::log::Level::info) ==
        "  closed|info  |");
}

TEST_CASE("codes compare equal to the standard conditions") {
  CHECK(std::error_code(leat::Errc::timed_out) == std::errc::timed_out);
  CHECK(std::error_code(leat::Errc::cancelled) == std::errc::operation_canceled);
}
