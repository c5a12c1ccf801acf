#include <doctest/doctest.h>

#include <leat/stages/detail/ceiling.hpp>

TEST_CASE("a stall raises the ceiling until completions resume") {
  leat::detail::Ceiling ceiling(32, 1, 512);
  for (int scan = 0; scan < 4; ++scan) ceiling.scan({.busy = ceiling.value(), .waiting = 500});
  CHECK(ceiling.value() == 512);
  ceiling.observe({.successes = 1, .busy = 499});
  CHECK(ceiling.value() == 32);
}
