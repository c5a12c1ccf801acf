// The program that terminal_test.py types at. It answers each line, and obeys some.

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include <leat/terminal.hpp>

using namespace std::chrono_literals;
using leat::Task;
using leat::Terminal;

namespace {

/// Acts while a line is half typed: on SIGUSR1 it prints, and on SIGUSR2 it does `action`.
Task<> interrupt(Terminal& terminal, leat::Signals& signals, std::string_view action) {
  while (true) {
    const int number = co_await signals.next();
    if (number == SIGUSR1) {
      terminal.print("news");
    } else if (action == "log") {
      leat::log::warning("logged");
    } else if (action == "impatient") {
      leat::log::warning("logged");
      // The timed reads go on meanwhile. The file tells the test that the loop has not stopped.
      co_await leat::sleep(100ms);
      const std::ofstream sign(std::getenv("SIGN_OF_LIFE"));
    } else if (action == "throw") {
      throw std::runtime_error("thrown");
    } else if (action == "exit") {
      std::exit(3);
    } else if (action == "abort") {
      std::abort();
    } else if (action == "read") {
      const auto second = co_await leat::attempt(terminal.read_line());
      terminal.print("{}", second.message());
    } else {
      co_return;
    }
  }
}

Task<std::optional<std::string>> read_impatiently(Terminal& terminal) {
  for (int tries = 1;; ++tries) {
    auto line = co_await leat::timeout(2ms, terminal.read_line(tries < 20 ? "> " : "late> "));
    if (!line.timed_out()) co_return line.value();
  }
}

Task<> answer(Terminal& terminal, bool impatient) {
  while (true) {
    auto read = impatient ? read_impatiently(terminal) : terminal.read_line();
    const std::optional<std::string> line = co_await std::move(read);
    if (!line) break;
    if (line == "quit") co_return;
    if (line == "second") Terminal another;
    terminal.print("[{}]", *line);
  }
  terminal.print("end");
}

Task<> hear_ctrl_c(Terminal& terminal, std::optional<Task<int>> first) {
  if (first) {
    co_await std::move(*first);
    terminal.print("interrupted");
  }
  co_await leat::sleep(leat::Duration::max());
}

Task<> console(std::string_view mode, const char* history_file) {
  leat::Signals signals(SIGUSR1, SIGUSR2);
  std::optional<Task<int>> ctrl_c;
  if (mode == "listen") ctrl_c = leat::signal(SIGINT);
  Terminal terminal({.history_file = history_file});
  co_await leat::when_any(answer(terminal, mode == "impatient"), interrupt(terminal, signals, mode),
                          hear_ctrl_c(terminal, std::move(ctrl_c)));
}

Task<> cancelled_console() {
  leat::Signals signals(SIGUSR2);
  co_await leat::when_any(signals.next(), []() -> Task<> {
    Terminal terminal;
    co_await answer(terminal, false);
  });
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode == "cancel") {
    leat::run(cancelled_console);
  } else {
    leat::run(console, mode, argc > 2 ? argv[2] : "");
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "failed: {}\n", error.what());
  return 1;
}
