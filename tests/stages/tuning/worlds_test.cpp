// A short run of the benchmark's random worlds. Its bounds leave room for the luck of so few.

#include <doctest/doctest.h>

#include "../../../benchmarks/tuning/worlds/survey.hpp"

TEST_CASE("in random worlds, default stages come near the best fixed pool") {
  using namespace tuning::worlds;
  const std::vector<Result> results =
      survey(1, WORLD_COUNT, Setup::one_stage, leat::Tuning::guarded);
  REQUIRE(results.size() > WORLD_COUNT / 2);
  INFO("the worst is seed ", results.front().world.seed, ": ", to_string(results.front().world));
  CHECK(summarize(results).mean >= 95);
  CHECK(summarize(results).fifth_percentile >= 80);
  CHECK(results.front().percent >= 50);
}
