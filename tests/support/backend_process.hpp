#pragma once

// For tests that change the process: its limits, its environment, its standard streams.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <optional>
#include <string>

#include <leat/io/detail/seams.hpp>

#include "support/backend.hpp"

namespace support {

/// Runs `check` in a child process, and gives whether it returned true.
template <class Check>
bool holds_in_child(Check check) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    try {
      _exit(check() ? EXIT_SUCCESS : EXIT_FAILURE);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "in the child: %s\n", error.what());
      _exit(EXIT_FAILURE);
    }
  }
  int status = 0;
  while (waitpid(child, &status, 0) != child) {
  }
  return status == 0;
}

/// Makes `fd` stand in for `standard`, for its own lifetime.
class Redirect {
 public:
  Redirect(int standard, int fd) : standard_(standard), saved_(dup(standard)) {
    std::fflush(nullptr);
    dup2(fd, standard);
  }
  Redirect(const Redirect&) = delete;
  Redirect& operator=(const Redirect&) = delete;

  ~Redirect() {
    dup2(saved_, standard_);
    close(saved_);
  }

 private:
  int standard_;
  int saved_;
};

/// Sets `LEAT_BACKEND`, for its own lifetime.
class BackendVariable {
 public:
  explicit BackendVariable(const char* value) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value, 1);
  }
  BackendVariable(const BackendVariable&) = delete;
  BackendVariable& operator=(const BackendVariable&) = delete;
  ~BackendVariable() { before_ ? setenv(name, before_->c_str(), 1) : unsetenv(name); }

 private:
  static constexpr const char* name = "LEAT_BACKEND";
  std::optional<std::string> before_;
};

/// Puts the io_uring settings back when it is destroyed.
class UringOverride {
 public:
  UringOverride() = default;
  UringOverride(const UringOverride&) = delete;
  UringOverride& operator=(const UringOverride&) = delete;
  ~UringOverride() { leat::detail::uring_settings() = before_; }

  leat::detail::UringSettings* operator->() { return &leat::detail::uring_settings(); }

 private:
  leat::detail::UringSettings before_ = leat::detail::uring_settings();
};

/// For tests that open thousands of sockets.
inline void allow_many_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

class ScratchDirectory {
 public:
  ScratchDirectory() { REQUIRE(mkdtemp(path_.data()) != nullptr); }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() { std::filesystem::remove_all(path_); }

  std::string operator/(const std::string& name) const { return path_ + '/' + name; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "leat-XXXXXX";
};

}  // namespace support
