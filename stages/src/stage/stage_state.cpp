#include "stage/stage_state.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace leat::detail {
namespace {

StageOptions with_a_name(StageOptions options) {
  if (options.name.empty()) options.name = "unnamed";
  return options;
}

/// What is wrong with the options, or nothing.
std::string problem_with(const StageOptions& options, const Recipe& recipe) {
  if (options.min_workers > options.max_workers) {
    return fmt::format("min_workers ({}) is greater than max_workers ({})", options.min_workers,
                       options.max_workers);
  }
  if (options.max_workers == 0) return "max_workers is 0, so no item would ever be handled";
  if (options.capacity == 0) return "capacity is 0, but must be at least 1";
  if (options.shed_after < Duration::zero()) return "shed_after is negative";
  if (options.runs_on == RunsOn::threads && (recipe.waits || recipe.factory_waits)) {
    return "RunsOn::threads is for plain functions that block; a coroutine needs RunsOn::loop or "
           "RunsOn::all_loops";
  }
  return {};
}

}  // namespace

StageState::StageState(Port& owner, StageOptions given, std::unique_ptr<Recipe> maker)
    : port(owner),
      options(with_a_name(std::move(given))),
      recipe(std::move(maker)),
      title(fmt::format("stage '{}'", options.name)),
      waits_for_room(fmt::format("room in {}", title)),
      waits_for_answer(fmt::format("an answer from {}", title)),
      waits_for_item(fmt::format("an item, as a worker of {}", title)),
      closed_error(error(Errc::closed, "it has stopped")),
      overloaded_error(error(Errc::overloaded, "the item waited longer than shed_after")) {
  if (const std::string problem = problem_with(options, *recipe); !problem.empty()) {
    error(Errc::misuse, problem).raise();
  }
  if (recipe->batching) use_batching(*recipe->batching);
  // One worker keeps the order by itself.
  if (options.ordered && recipe->has_outputs && options.max_workers > 1) {
    sequencer.emplace(options.max_workers);
  }
}

Error StageState::error(std::error_code code, std::string_view problem) const {
  return {code, fmt::format("{}: {}", title, problem)};
}

void StageState::use_batching(BatchOptions batch) {
  if (batch.size == 0) error(Errc::misuse, "the size of a batch is 0").raise();
  if (sheds() && options.shed_after <= batch.linger) {
    error(Errc::misuse,
          "shed_after must be longer than a batch's linger, or items would be shed while they wait "
          "for their batch to fill")
        .raise();
  }
  batching.emplace().options = batch;
  capacity = std::max(capacity, batch.size);
}

}  // namespace leat::detail
