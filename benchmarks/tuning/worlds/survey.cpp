#include "survey.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

#include <leat/runtime.hpp>

#include "fixed_pool.hpp"
#include "staged.hpp"

namespace tuning::worlds {

std::vector<Result> survey(std::uint64_t first, std::size_t count, Setup setup, leat::Tuning rule) {
  std::vector<Result> results(count);
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < count; index = next++) {
      const World world = draw_world(first + index, setup);
      const Reference best = best_fixed_pool(world);
      if (best.score < usual_rate(world) * world.length / 10) continue;
      results[index] = {world, best.workers, 100 * score_of_stages(world, rule) / best.score};
    }
  };
  std::vector<std::jthread> threads(leat::core_count());
  for (std::jthread& thread : threads) thread = std::jthread(work);
  threads.clear();
  std::erase_if(results, [](const Result& result) { return result.best_pool == 0; });
  std::ranges::sort(results, {}, &Result::percent);
  return results;
}

Summary summarize(const std::vector<Result>& results) {
  if (results.empty()) return {};
  Summary summary{.fifth_percentile = results[results.size() / 20].percent};
  const auto count = static_cast<double>(results.size());
  for (const Result& result : results) {
    summary.mean += std::clamp(result.percent, 0.0, 100.0) / count;
    if (result.percent < 80) summary.percent_under_80 += 100 / count;
  }
  return summary;
}

void print_survey(const std::vector<Result>& results, std::size_t worst) {
  const Summary summary = summarize(results);
  fmt::print("{} worlds: mean {:.1f}, 5th percentile {:.1f}, under 80: {:.1f}%\n\n", results.size(),
             summary.mean, summary.fifth_percentile, summary.percent_under_80);
  fmt::print("| Seed | Percent | Best pool | World |\n|---|---|---|---|\n");
  for (std::size_t index = 0; index < std::min(worst, results.size()); ++index) {
    const Result& result = results[index];
    fmt::print("| {} | {:.0f} | {} | {} |\n", result.world.seed, result.percent, result.best_pool,
               to_string(result.world));
  }
}

void print_replay(const World& world, leat::Tuning rule) {
  fmt::print("# {}\ntime,score,ceiling,busy,queued\n", to_string(world));
  leat::log::set_sink([](leat::log::Level, std::string_view line) { fmt::print("# {}\n", line); });
  double before = 0;
  const double score = score_of_stages(world, rule, [&](const Moment& now) {
    fmt::print("{},{:.1f},{},{},{}\n", now.time, now.score - std::exchange(before, now.score),
               now.ceiling, now.busy, now.queued);
  });
  const Reference best = best_fixed_pool(world);
  fmt::print("# {:.1f}% of a fixed pool of {}\n", 100 * score / best.score, best.workers);
}

}  // namespace tuning::worlds
