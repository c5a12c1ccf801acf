#pragma once

// For tests of how a whole process behaves and ends.

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <functional>
#include <string>
#include <utility>

#include <doctest/doctest.h>

namespace support {

#if defined(__SANITIZE_THREAD__)
inline constexpr bool thread_sanitizer = true;
#elif defined(__has_feature)
inline constexpr bool thread_sanitizer = __has_feature(thread_sanitizer);
#else
inline constexpr bool thread_sanitizer = false;
#endif

/// A forked copy of the test, whose standard output and error are pipes.
class Child {
 public:
  /// The child calls `_exit` with what `main` gives, so it flushes nothing by the way.
  explicit Child(const std::function<int()>& main) {
    std::array<int, 2> out{};
    std::array<int, 2> err{};
    REQUIRE(::pipe(out.data()) == 0);
    REQUIRE(::pipe(err.data()) == 0);
    std::fflush(nullptr);
    pid_ = fork();
    if (pid_ == 0) {
      dup2(out[1], STDOUT_FILENO);
      dup2(err[1], STDERR_FILENO);
      for (const int fd : {out[0], out[1], err[0], err[1]}) close(fd);
      // doctest handles some of these, and whoever started the test may ignore others.
      for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGABRT, SIGPIPE}) {
        std::signal(number, SIG_DFL);
      }
      alarm(30);
      [&]() noexcept { _exit(main()); }();
    }
    close(out[1]);
    close(err[1]);
    out_ = out[0];
    err_ = err[0];
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    if (pid_ > 0) {
      kill(SIGKILL);
      wait();
    }
    close_output();
    close_errors();
  }

  /// For the child: writes a line to standard output at once.
  static void say(const std::string& line) { dprintf(STDOUT_FILENO, "%s\n", line.c_str()); }

  /// The next line of its standard output, without the line end.
  [[nodiscard]] std::string line() const {
    std::string text;
    for (char c = 0; read(out_, &c, 1) == 1 && c != '\n';) text += c;
    return text;
  }

  /// Its standard error, up to the end.
  [[nodiscard]] std::string errors() const {
    std::string text;
    std::array<char, 4096> room{};
    for (ssize_t size = 0; (size = read(err_, room.data(), room.size())) > 0;) {
      text.append(room.data(), static_cast<std::size_t>(size));
    }
    return text;
  }

  void close_output() { close(std::exchange(out_, -1)); }
  void close_errors() { close(std::exchange(err_, -1)); }
  void kill(int number) const { ::kill(pid_, number); }

  /// Gives its exit status, or minus the signal that ended it.
  int wait() {
    int status = 0;
    while (waitpid(pid_, &status, 0) != pid_) {
    }
    pid_ = 0;
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
  }

 private:
  pid_t pid_ = 0;
  int out_ = -1;
  int err_ = -1;
};

}  // namespace support
