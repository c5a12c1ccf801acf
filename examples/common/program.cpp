#include "program.hpp"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <filesystem>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace example {

Program::Program(const std::string& description)
    : parser_(std::make_unique<CLI::App>(description)) {}

Program::~Program() = default;

void Program::add(const std::string& name, std::string& value, const std::string& help) {
  parser_->add_option(name, value, help)->capture_default_str()->required(value.empty());
}

void Program::add(const std::string& name, std::optional<std::string>& value,
                  const std::string& help) {
  parser_->add_option(name, value, help);
}

void Program::add(const std::string& name, std::size_t& count, const std::string& help) {
  parser_->add_option(name, count, help)
      ->capture_default_str()
      ->check(CLI::Range(1, 1'000'000'000).description(""));
}

void Program::add(const std::string& name, leat::Duration& time, const std::string& help) {
  using Seconds = std::chrono::duration<double>;
  const auto set = [&time](double seconds) {
    time = std::chrono::round<leat::Duration>(Seconds(seconds));
  };
  parser_->add_option_function<double>(name, set, help)
      ->type_name("SECONDS")
      ->default_str(fmt::format("{}", Seconds(time).count()))
      ->check(CLI::Range(0.0, 1e6).description(""));
}

void Program::add(const std::string& name, bool& flag, const std::string& help) {
  parser_->add_flag(name, flag, help);
}

void Program::add(const std::string& name, std::uint16_t& port, const std::string& help) {
  parser_->add_option(name, port, help)
      ->capture_default_str()
      ->check(CLI::Range(0, 65'535).description(""));
}

void Program::add(const std::string& name, std::chrono::milliseconds& time,
                  const std::string& help) {
  const auto set = [&time](std::size_t count) { time = std::chrono::milliseconds(count); };
  parser_->add_option_function<std::size_t>(name, set, help)
      ->type_name("MS")
      ->default_str(fmt::format("{}", time.count()))
      ->check(CLI::Range(0, 1'000'000'000).description(""));
}

// As a positional option, the file name "[a,b]" would be read as a list.
void Program::add_paths(std::vector<std::string>& paths, const std::string& help) {
  parser_->allow_extras()->footer(help);
  parser_->callback([this, &paths] {
    bool past_options = false;
    for (const std::string& argument : parser_->remaining()) {
      if (past_options || argument == "-" || !argument.starts_with('-')) {
        paths.push_back(argument);
      } else if (argument == "--") {
        past_options = true;
      } else {
        throw CLI::ExtrasError({argument});
      }
    }
  });
}

void Program::add_command(std::vector<std::string>& words, const std::string& help) {
  parser_->prefix_command()->footer(help);
  parser_->callback([this, &words] {
    words = parser_->remaining();
    if (words.empty()) throw CLI::RequiredError("A command");
    if (words.front().starts_with('-')) throw CLI::ExtrasError({words.front()});
  });
}

int Program::run(int argc, char** argv, const std::function<int()>& body) {
  const std::string name = std::filesystem::path(argv[0]).filename();
  try {
    parser_->parse(argc, argv);
    return body();
  } catch (const CLI::Success& help) {
    return parser_->exit(help);
  } catch (const CLI::ParseError& error) {
    fmt::print(stderr, "{}: {} (see --help)\n", name, error.what());
    return 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", name, error.what());
    return EXIT_FAILURE;
  }
}

}  // namespace example
