#include "editor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cwchar>
#include <tuple>

#include "screen.hpp"

namespace leat::detail {
namespace {

constexpr wchar_t replacement_character = 0xfffd;

/// libedit takes its encoding from the locale, which is the program's to choose. This changes only
/// the calling thread's.
class UsingLocale {
 public:
  explicit UsingLocale(locale_t locale) noexcept : before_(uselocale(locale)) {}
  UsingLocale(const UsingLocale&) = delete;
  UsingLocale& operator=(const UsingLocale&) = delete;
  ~UsingLocale() { uselocale(before_); }

 private:
  locale_t before_;
};

/// Ctrl-C and Ctrl-Z discard keys that `poll` has announced, so the read must not wait. Standard
/// input's flags are shared with the shell, which is why the terminal is opened again.
int open_keyboard() noexcept {
  constexpr int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  int fd = open("/proc/self/fd/0", flags);
  // After `su` the device is another user's, but the controlling terminal may always be opened.
  if (fd < 0 && tcgetpgrp(STDIN_FILENO) >= 0) fd = open("/dev/tty", flags);
  return fd >= 0 ? fd : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
}

}  // namespace

Editor::OwnedFd::OwnedFd(int opened, std::string_view action) : fd(opened) {
  if (fd < 0) fail({errno, std::system_category()}, action);
}

Editor::OwnedFd::~OwnedFd() {
  close(fd);
}

Editor::Editor(const TerminalOptions& options)
    : history_file_(options.history_file),
      keyboard_(open_keyboard(), "open the terminal"),
      wakeup_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd for the terminal"),
      utf8_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)) {
  const UsingLocale locale(utf8_.get());
  line_.reset(el_init(program_invocation_short_name, stdin, stdout, stderr));
  if (!line_ || !history_) throw std::bad_alloc();
  load_history(options.history_size);
  set_up_keys();
  thread_ = std::thread([this] { run(); });
}

Editor::~Editor() {
  {
    const std::lock_guard lock(mutex_);
    const UsingLocale locale(utf8_.get());
    if (std::exchange(on_screen_, false)) erase();
    stopping_ = true;
  }
  changed_.notify_one();
  eventfd_write(wakeup_.fd, 1);
  thread_.join();
}

Editor& Editor::of(EditLine* line) noexcept {
  void* editor = nullptr;
  el_get(line, EL_CLIENTDATA, &editor);
  return *static_cast<Editor*>(editor);
}

void Editor::set_up_keys() {
  EditLine* const line = line_.get();
  el_set(line, EL_CLIENTDATA, this);
  el_set(line, EL_PROMPT, +[](EditLine* it) { return of(it).prompt_.data(); });
  el_set(line, EL_GETCFN, +[](EditLine* it, wchar_t* key) { return int{of(it).next_key(*key)}; });
  el_set(line, EL_HIST, history, history_.get());
  el_set(line, EL_EDITOR, "emacs");
  // Where libedit's defaults differ from a shell's. It would drop the tabs of pasted text.
  el_set(line, EL_BIND, "^I", "ed-insert", nullptr);
  el_set(line, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(line, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(line, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
  el_source(line, nullptr);
  // Without editing, which ~/.editrc may ask for, the thread could not be woken.
  el_set(line, EL_EDITMODE, 1);
}

void Editor::load_history(int size) {
  HistEvent event{};
  history(history_.get(), &event, H_SETSIZE, size);
  history(history_.get(), &event, H_SETUNIQUE, 1);
  struct stat status{};
  if (stat(history_file_.c_str(), &status) != 0 || status.st_size == 0) return;
  // Saving would overwrite it.
  if (history(history_.get(), &event, H_LOAD, history_file_.c_str()) < 0) {
    fail(Errc::malformed, fmt::format("read {} as a history file", history_file_));
  }
}

void Editor::save_history() {
  HistEvent event{};
  if (history_file_.empty()) return;
  if (history(history_.get(), &event, H_SAVE, history_file_.c_str()) >= 0) return;
  log::warning("the history will not be saved: cannot write {}", std::exchange(history_file_, {}));
}

Task<std::optional<std::string>> Editor::read_line(std::string prompt) {
  // The log's thread holds the mutex for as long as the terminal takes no output.
  if ((!asked_ || prompt != prompt_) && !try_ask(prompt)) {
    co_await blocking([&] {
      const std::lock_guard lock(mutex_);
      ask(prompt);
    });
  }
  auto line = co_await lines_.receive();
  asked_ = false;
  co_return *std::move(*line);
}

bool Editor::try_ask(const std::string& prompt) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock) ask(prompt);
  return lock.owns_lock();
}

void Editor::ask(const std::string& prompt) {
  const UsingLocale locale(utf8_.get());
  const bool redraw = on_screen_ && prompt != prompt_;
  if (redraw) erase();
  prompt_ = prompt;
  if (redraw) draw();
  if (std::exchange(asked_, true)) return;
  wanted_ = true;
  changed_.notify_one();
}

void Editor::above_prompt(const std::function<void()>& write) {
  const std::lock_guard lock(mutex_);
  if (on_screen_) {
    const UsingLocale locale(utf8_.get());
    erase();
  }
  write();
  if (on_screen_) {
    const UsingLocale locale(utf8_.get());
    draw();
  }
}

void Editor::run() {
  const UsingLocale locale(utf8_.get());
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return wanted_ || stopping_; });
    if (stopping_) return;
    wanted_ = false;
    try {
      std::optional<std::string> line = edit();
      lock.unlock();
      if (line) save_history();
      std::ignore = lines_.try_send(std::move(line));
    } catch (...) {
      std::ignore = lines_.try_send(Error(std::current_exception()));
    }
    if (!lock) lock.lock();
  }
}

std::optional<std::string> Editor::edit() {
  columns_ = screen_columns();
  on_screen_ = true;
  int size = 0;
  const char* const typed = el_gets(line_.get(), &size);
  on_screen_ = false;
  if (stopping_) return std::nullopt;
  if (typed == nullptr) {
    std::fputc('\n', stdout);
    std::fflush(stdout);
    return std::nullopt;
  }

  std::string line(typed);
  if (line.ends_with('\n')) line.pop_back();
  HistEvent event{};
  if (!line.empty()) history(history_.get(), &event, H_ENTER, line.c_str());
  return line;
}

bool Editor::next_key(wchar_t& key) noexcept {
  std::mbstate_t state{};
  for (char byte = 0; next_byte(byte);) {
    const std::size_t outcome = std::mbrtowc(&key, &byte, 1, &state);
    if (outcome == static_cast<std::size_t>(-2)) continue;
    if (outcome == static_cast<std::size_t>(-1)) key = replacement_character;
    return true;
  }
  return false;
}

// A byte at a time, so that what follows the line stays in the terminal for whoever reads next.
bool Editor::next_byte(char& byte) noexcept {
  while (!stopping_) {
    std::array<pollfd, 2> sources{{{keyboard_.fd, POLLIN, 0}, {wakeup_.fd, POLLIN, 0}}};
    mutex_.unlock();
    poll(sources.data(), sources.size(), -1);
    mutex_.lock();
    if (stopping_) break;

    if (eventfd_t count = 0; sources[1].revents != 0 && eventfd_read(wakeup_.fd, &count) == 0) {
      // Back from Ctrl-Z, below whatever the shell wrote.
      erase_rows(0);
      draw();
    } else if (columns_ != screen_columns()) {
      erase();
      draw();
    }
    if (sources[0].revents == 0) continue;
    const ssize_t size = read(keyboard_.fd, &byte, 1);
    if (size >= 0 || (errno != EINTR && errno != EAGAIN)) return size == 1;
  }
  return false;
}

void Editor::erase() noexcept {
  const LineInfoW& typed = *el_wline(line_.get());
  erase_rows(cursor_row(prompt_, {typed.buffer, typed.cursor}, screen_columns()));
}

void Editor::draw() noexcept {
  if (std::exchange(columns_, screen_columns()) != screen_columns()) el_resize(line_.get());
  el_set(line_.get(), EL_REFRESH);
}

}  // namespace leat::detail
