#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include <leat/io.hpp>

namespace leat {

struct TerminalOptions {
  /// Where the history is kept from run to run. It is read at the start, and written after
  /// each line. Empty keeps it in memory only.
  std::string history_file = {};
  /// How many lines the history holds. Empty lines and immediate repeats are not kept.
  int history_size = 1000;
};

/// Reads lines from standard input while the loop runs. On a terminal they can be edited, and
/// `print` and `leat::log` write above the line that is being typed. Other input is read as
/// `Reader::read_line` reads it.
///
/// The terminal's modes are put back when this is destroyed, at `exit` and `quick_exit`, on Ctrl-Z,
/// and on a standard signal that ends the process, which still ends it. Ctrl-C raises `SIGINT` as
/// it always does. A hang-up raises `SIGHUP`, and if the program outlives that, `read_line` gives
/// nothing and `print` fails.
class Terminal {
 public:
  /// Fails with `Errc::misuse` while there is another, and with `Errc::malformed` if
  /// `history_file` holds something else.
  explicit Terminal(const TerminalOptions& options = {});
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  /// Gives the next line without its ending, or nothing at the end of the input or on Ctrl-D.
  /// Fails with `Errc::misuse` while another task reads.
  ///
  /// `prompt` is plain text, whose control characters are shown escaped. It is not shown if the
  /// input is a pipe or a file. On a terminal that is not `interactive`, it goes to standard error.
  ///
  /// Cancellation: the prompt stays and typing goes on. The line is kept for the next call.
  Task<std::optional<std::string>> read_line(std::string prompt = "> ") [[clang::lifetimebound]];

  /// Writes to standard output, and ends the line unless the text does. Safe from any thread.
  /// Like `fmt::print`, it blocks while the output takes no more, and throws if that fails.
  template <class... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    print_text(fmt::format(format, std::forward<Args>(args)...));
  }

  /// `print`, with no formatting.
  void print_text(std::string_view text);

  /// Whether lines are edited: standard input and output are a terminal, and `TERM` is set, and
  /// is not "dumb".
  [[nodiscard]] bool interactive() const noexcept;

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace leat
