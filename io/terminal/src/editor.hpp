#pragma once

// libedit asks for keys from inside its own calls (the rest of an escape sequence, a search of the
// history), so it cannot be suspended between them. It gets a thread, which waits for keys.
//
// Invariants:
// - `mutex_` guards libedit and the screen. The thread lets go of it only to wait.
// - A line is edited only when one has been asked for, so at most one waits in `lines_`.
// - Nothing is logged under `mutex_`, since a program's own sink may print.

#include <histedit.h>

#include <clocale>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include <leat/terminal.hpp>

#include "restorer.hpp"

namespace leat::detail {

class Editor {
 public:
  explicit Editor(const TerminalOptions& options);
  Editor(const Editor&) = delete;
  Editor& operator=(const Editor&) = delete;
  ~Editor();

  /// As `Terminal::read_line`.
  Task<std::optional<std::string>> read_line(std::string prompt);

  /// Calls `write`, which writes whole lines, with the line that is being typed out of the way.
  void above_prompt(const std::function<void()>& write);

 private:
  struct OwnedFd {
    /// Fails with `errno` if `opened` is negative.
    OwnedFd(int opened, std::string_view action);
    OwnedFd(const OwnedFd&) = delete;
    OwnedFd& operator=(const OwnedFd&) = delete;
    ~OwnedFd();
    int fd;
  };

  /// Frees a C library's object with its own function.
  template <auto Free>
  struct Freed {
    void operator()(auto* object) const noexcept { Free(object); }
  };

  static Editor& of(EditLine* line) noexcept;
  void set_up_keys();
  void load_history(int size);
  void save_history();
  bool try_ask(const std::string& prompt);
  /// Needs `mutex_`.
  void ask(const std::string& prompt);

  void run();
  std::optional<std::string> edit();
  bool next_key(wchar_t& key) noexcept;
  bool next_byte(char& byte) noexcept;

  void erase() noexcept;
  void draw() noexcept;

  std::string history_file_;
  OwnedFd keyboard_;
  /// An eventfd that ends the thread's wait for a key.
  OwnedFd wakeup_;
  Restorer restorer_{wakeup_.fd};
  std::unique_ptr<std::remove_pointer_t<locale_t>, Freed<freelocale>> utf8_;
  std::unique_ptr<History, Freed<history_end>> history_{history_init()};
  std::unique_ptr<EditLine, Freed<el_end>> line_;

  std::mutex mutex_;
  std::condition_variable changed_;
  /// Only the reader changes it, and so may look at it without the mutex.
  std::string prompt_;
  int columns_ = 0;
  bool wanted_ = false;
  bool on_screen_ = false;
  bool stopping_ = false;

  /// The reader's own: a line has been asked for and not taken.
  bool asked_ = false;
  Channel<Result<std::optional<std::string>>> lines_{1, "a line from the terminal"};
  std::thread thread_;
};

}  // namespace leat::detail
