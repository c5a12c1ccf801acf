// Runs a test program as most users would: `confined nobody|filtered PROGRAM [ARG...]`.

#include <fcntl.h>
#include <grp.h>
#include <seccomp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

/// What meson takes for "skipped".
constexpr int skipped = 77;

bool stop_being_root() {
  constexpr uid_t nobody = 65'534;
  return geteuid() != 0 ||
         (setgroups(0, nullptr) == 0 && setgid(nobody) == 0 && setuid(nobody) == 0);
}

bool refuse_as_a_container_does() {
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  bool done = filter != nullptr;
  for (const int call : {SCMP_SYS(io_uring_setup), SCMP_SYS(io_uring_enter),
                         SCMP_SYS(io_uring_register), SCMP_SYS(membarrier), SCMP_SYS(pidfd_open)}) {
    done = done && seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), call, 0) == 0;
  }
  done = done && seccomp_load(filter) == 0;
  seccomp_release(filter);
  return done;
}

/// Its libraries may lie in a folder that only root can read.
bool can_start(int program, char* name) {
  const pid_t child = fork();
  if (child == 0) {
    const std::array arguments{name, const_cast<char*>("--version"), static_cast<char*>(nullptr)};
    fexecve(program, arguments.data(), environ);
    _exit(127);
  }
  int status = 0;
  return waitpid(child, &status, 0) != child || !WIFEXITED(status) || WEXITSTATUS(status) != 127;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return EXIT_FAILURE;
  // Opened first, since the new user may be unable to reach it.
  const int program = open(argv[2], O_RDONLY | O_CLOEXEC);
  if (program < 0) {
    std::perror(argv[2]);
    return EXIT_FAILURE;
  }
  const bool filtered = std::string_view(argv[1]) == "filtered";
  if (!(filtered ? refuse_as_a_container_does() : stop_being_root()) ||
      !can_start(program, argv[2])) {
    std::fprintf(stderr, "skipped: %s cannot run as '%s' here\n", argv[2], argv[1]);
    return skipped;
  }
  fexecve(program, argv + 2, environ);
  std::perror(argv[2]);
  return EXIT_FAILURE;
}
