#include <doctest/doctest.h>
#include <fmt/format.h>

#include "target.hpp"

namespace {

void damage(std::string& input, fuzz::Dice& dice) {
  const std::size_t at = dice.below(input.size());
  switch (dice.below(4)) {
    case 0:
      input[at] = static_cast<char>(dice.below(256));
      break;
    case 1:
      input.insert(at, dice.pick({"\r", "\n", " ", "0", ":", "\xdd"}));
      break;
    case 2:
      input.erase(at, 1);
      break;
    default:
      input.resize(at);
  }
}

}  // namespace

TEST_CASE("each parser is right about generated inputs, whole and damaged") {
  for (const fuzz::Target& target : fuzz::all_targets()) {
    fuzz::Dice dice(1);
    for (unsigned number = 0; number < 128; ++number) {
      std::string input = target.seed(number / 2);
      if (number % 2 == 1) damage(input, dice);
      INFO(fmt::format("{}: {:?}", target.name, input));
      REQUIRE_NOTHROW(target.run(input));
    }
  }
}
