#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <leat/runtime/clock.hpp>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace example {

/// An example's command line and exit status. CLI11 takes longer to compile than any example does,
/// so it is compiled once, behind this.
class Program {
 public:
  explicit Program(const std::string& description);
  ~Program();

  /// Adds an option, or a positional argument if `name` has no dashes. What `value` holds is the
  /// default, and a string without one is required. Counts are at least 1; times are in seconds.
  void add(const std::string& name, std::string& value, const std::string& help);
  void add(const std::string& name, std::optional<std::string>& value, const std::string& help);
  void add(const std::string& name, std::size_t& count, const std::string& help);
  void add(const std::string& name, leat::Duration& time, const std::string& help);
  void add(const std::string& name, bool& flag, const std::string& help);
  /// The same for a port, and for a time in whole milliseconds. Either may be 0.
  void add(const std::string& name, std::uint16_t& port, const std::string& help);
  void add(const std::string& name, std::chrono::milliseconds& time, const std::string& help);

  /// Takes every argument that is not an option, exactly as it is written.
  void add_paths(std::vector<std::string>& paths, const std::string& help);

  /// Takes the first argument that is not an option, which is required, and all that follow it.
  void add_command(std::vector<std::string>& words, const std::string& help);

  /// For options of other kinds.
  CLI::App& parser() { return *parser_; }

  /// Parses the arguments, and gives the exit status that `body` does. A bad argument, or an
  /// exception before `leat::run_main` has begun, becomes one line on standard error.
  int run(int argc, char** argv, const std::function<int()>& body);

 private:
  std::unique_ptr<CLI::App> parser_;
};

}  // namespace example
