// Measures the tuning rules against fixed worker counts. docs/tuning.md has the method.

#include <cstdint>
#include <cstdio>
#include <exception>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "postgres.hpp"
#include "scenarios.hpp"
#include "sockets.hpp"
#include "tables.hpp"
#include "threads.hpp"
#include "worlds/survey.hpp"

namespace {

/// The subcommand `worlds`.
class WorldsCommand {
 public:
  explicit WorldsCommand(CLI::App& app) {
    using tuning::worlds::Setup;
    const std::map<std::string, Setup> setups{{"one-stage", Setup::one_stage},
                                              {"several-stages", Setup::several_stages},
                                              {"no-cancellation", Setup::no_cancellation},
                                              {"threads", Setup::threads},
                                              {"overload-noted", Setup::overload_noted},
                                              {"overload-thrown", Setup::overload_thrown}};
    CLI::App& command = *app.add_subcommand("worlds", "Runs random worlds, and prints the worst");
    command.add_option("--first", first_, "The first seed")->capture_default_str();
    command.add_option("--seeds", seeds_)->capture_default_str()->check(CLI::Range(1, 1'000'000));
    command.add_option("--worst", worst_, "How many to print")->capture_default_str();
    command.add_option("--setup", setup_)->transform(CLI::CheckedTransformer(setups));
    command.add_flag("--classic", classic_, "Runs Tuning::classic");
    command.add_option("--replay", replay_,
                       "Prints one seed's course as CSV; LEAT_LOG=debug adds the decisions");
    command.callback([this] { run(); });
  }

 private:
  void run() const {
    using namespace tuning::worlds;
    const leat::Tuning rule = classic_ ? leat::Tuning::classic : leat::Tuning::guarded;
    if (replay_) return print_replay(draw_world(*replay_, setup_), rule);
    print_survey(survey(first_, seeds_, setup_, rule), worst_);
  }

  std::uint64_t first_ = 1;
  std::size_t seeds_ = 300;
  std::size_t worst_ = 10;
  tuning::worlds::Setup setup_ = tuning::worlds::Setup::one_stage;
  bool classic_ = false;
  std::optional<std::uint64_t> replay_;
};

}  // namespace

int main(int argc, char** argv) try {
  using tuning::Seconds;
  using tuning::Spread;

  std::vector<std::string> names;
  for (const tuning::Scenario& scenario : tuning::scenarios()) names.push_back(scenario.name);
  const CLI::IsMember is_scenario(names);
  std::vector spreads{Spread::constant, Spread::exponential, Spread::lognormal};
  std::map<std::string, Spread> spread_names{{"bimodal", Spread::bimodal}};
  for (const Spread spread : spreads) spread_names.emplace(to_string(spread), spread);
  std::uint64_t seeds = 10;

  CLI::App app("Compares worker policies. With no subcommand, it runs scenarios on virtual time.");
  app.require_subcommand(0, 1);
  app.add_option("scenarios", names, "All by default")->check(is_scenario);
  app.add_option("--times", spreads, "Service times; all but bimodal by default")
      ->delimiter(',')
      ->transform(CLI::CheckedTransformer(spread_names));
  app.add_option("--seeds", seeds)->capture_default_str()->check(CLI::Range(1, 1000));

  double seconds = 2;
  const auto timed = [&](const char* name, const char* description) {
    CLI::App* command = app.add_subcommand(name, description);
    command->add_option("--seconds", seconds, "For each run")
        ->capture_default_str()
        ->check(CLI::Range(0.1, 3600.0));
    return command;
  };
  std::vector<std::string> wall_names{"thrashing", "overload-2x", "overload-10x"};
  CLI::App* wall = timed("wall", "Runs scenarios on the wall clock");
  wall->add_option("scenarios", wall_names)->capture_default_str()->check(is_scenario);
  const CLI::App* sockets = timed("sockets", "Calls a backend over TCP, on the wall clock");
  const CLI::App* sqlite = timed("sqlite", "Tunes threads that use SQLite");
  const CLI::App* postgres = timed("postgres", "Tunes transactions on a contended table");
  const CLI::App* compute = timed("compute", "Tunes threads that only compute");
  std::string traced = "hiccup";
  CLI::App* trace = app.add_subcommand("trace", "Prints workers and throughput over time, as CSV");
  trace->add_option("scenario", traced)->capture_default_str()->check(is_scenario);
  WorldsCommand worlds(app);
  CLI11_PARSE(app, argc, argv);

  if (*wall) {
    tuning::print_wall_clock(wall_names, Seconds(seconds));
  } else if (*sockets) {
    tuning::print_sockets(Seconds(seconds));
  } else if (*sqlite) {
    tuning::print_sqlite(Seconds(seconds));
  } else if (*postgres) {
    tuning::print_postgres(Seconds(seconds));
  } else if (*compute) {
    tuning::print_compute(Seconds(seconds));
  } else if (*trace) {
    tuning::print_trace(traced);
  } else if (!app.got_subcommand("worlds")) {
    tuning::print_simulated(names, spreads, seeds);
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "tuning: {}\n", error.what());
  return 1;
}
