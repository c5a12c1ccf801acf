#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include <leat/runtime/detail/error_line.hpp>
#include <leat/runtime/detail/text.hpp>
#include <leat/terminal.hpp>

#include "editor.hpp"

namespace leat {
namespace {

std::atomic<bool> terminal_exists{false};

/// Holds a flag that only one may hold.
class Claim {
 public:
  Claim(std::atomic<bool>& flag, std::string_view refusal) : flag_(flag) {
    if (flag_.exchange(true)) detail::fail(Errc::misuse, refusal);
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() { flag_ = false; }

 private:
  std::atomic<bool>& flag_;
};

/// While it lives, the default log writes its lines above the prompt.
class LogAbovePrompt final : detail::ScreenSharer {
 public:
  explicit LogAbovePrompt(detail::Editor& editor) noexcept : editor_(editor) {
    detail::share_error_screen(this);
  }
  LogAbovePrompt(const LogAbovePrompt&) = delete;
  LogAbovePrompt& operator=(const LogAbovePrompt&) = delete;

  ~LogAbovePrompt() {
    log::flush();
    detail::share_error_screen(nullptr);
  }

 private:
  void make_way_for(const std::function<void()>& write) override { editor_.above_prompt(write); }

  detail::Editor& editor_;
};

bool can_edit() {
  const char* const kind = std::getenv("TERM");
  const bool has_cursor = kind != nullptr && *kind != '\0' && std::string_view(kind) != "dumb";
  return has_cursor && isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0;
}

void write_line(std::string_view text) {
  fmt::print("{}{}", text, text.ends_with('\n') ? "" : "\n");
  if (std::fflush(stdout) != 0) {
    detail::fail({errno, std::system_category()}, "write to standard output");
  }
}

}  // namespace

class Terminal::State {
 public:
  explicit State(const TerminalOptions& options) {
    if (!can_edit()) return;
    editor_.emplace(options);
    if (isatty(STDERR_FILENO) != 0) log_above_prompt_.emplace(*editor_);
  }

  Task<std::optional<std::string>> read_line(std::string prompt) {
    const Claim turn(reading_, "two tasks read from one leat::Terminal at once");
    prompt = detail::escape_controls(prompt);
    if (editor_) co_return co_await editor_->read_line(std::move(prompt));

    if (!plain_) plain_.emplace(standard_input());
    if (!std::exchange(prompted_, true) && isatty(STDIN_FILENO) != 0) {
      std::fputs(prompt.c_str(), stderr);
    }
    std::optional<std::string> line = co_await plain_->read_line();
    prompted_ = false;
    co_return line;
  }

  void print(std::string_view text) {
    if (!editor_) return write_line(text);
    // What was logged before comes out before.
    if (log_above_prompt_) log::flush();
    editor_->above_prompt([text] { write_line(text); });
  }

  [[nodiscard]] bool interactive() const noexcept { return editor_.has_value(); }

 private:
  Claim only_{terminal_exists, "make a second leat::Terminal: share the first"};
  std::atomic<bool> reading_{false};
  std::optional<detail::Editor> editor_;
  std::optional<LogAbovePrompt> log_above_prompt_;
  std::optional<Reader> plain_;
  bool prompted_ = false;
};

Terminal::Terminal(const TerminalOptions& options) : state_(std::make_unique<State>(options)) {}

Terminal::~Terminal() = default;

Task<std::optional<std::string>> Terminal::read_line(std::string prompt) {
  return state_->read_line(std::move(prompt));
}

void Terminal::print_text(std::string_view text) {
  state_->print(text);
}

bool Terminal::interactive() const noexcept {
  return state_->interactive();
}

}  // namespace leat
