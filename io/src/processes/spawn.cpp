#include "spawn.hpp"

#include <spawn.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <leat/runtime/detail/on_exit.hpp>

namespace leat::detail {
namespace {

std::vector<std::string> environment_of(const CommandSpec& spec) {
  std::vector<std::string> entries;
  if (spec.inherits_environment && environ != nullptr) {
    for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : spec.variables) {
    const std::string prefix = name + '=';
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(prefix); });
    if (value) entries.push_back(prefix + *value);
  }
  return entries;
}

std::vector<char*> null_terminated(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

void set_spawn_attributes(posix_spawnattr_t& attributes, ProcessGroup group) noexcept {
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  // Not `sigfillset`: that leaves out glibc's own two signals, which the child would then ignore.
  std::memset(&signals, 0xff, sizeof(signals));
  posix_spawnattr_setsigdefault(&attributes, &signals);
  const int own_group = group == ProcessGroup::its_own ? POSIX_SPAWN_SETPGROUP : 0;
  posix_spawnattr_setflags(
      &attributes, static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | own_group));
}

/// While SIGCHLD is ignored, the kernel reaps children itself and their status is lost. A program
/// can inherit that from whatever started it.
void keep_statuses_of_children() noexcept {
  struct sigaction action{};
  sigaction(SIGCHLD, nullptr, &action);
  if (action.sa_handler != SIG_IGN && (action.sa_flags & SA_NOCLDWAIT) == 0) return;
  if (action.sa_handler == SIG_IGN) action.sa_handler = SIG_DFL;
  action.sa_flags &= ~SA_NOCLDWAIT;
  sigaction(SIGCHLD, &action, nullptr);
}

/// For the errors whose own text points away from the cause.
std::string_view hint_for(const CommandSpec& spec, int error) {
  if (error == ENOEXEC) return " (a script needs a #! line, since there is no shell)";
  if (error != ENOENT) return "";
  const std::filesystem::path folder = spec.folder.value_or(".");
  const std::string& program = spec.arguments.front();
  if (access(folder.c_str(), F_OK) != 0) return " (there is no such folder)";
  if (program.find('/') != std::string::npos && access((folder / program).c_str(), F_OK) == 0) {
    return " (its interpreter is missing, or its #! line ends in CRLF)";
  }
  return "";
}

}  // namespace

pid_t spawn_process(const CommandSpec& spec, const ChildStreams& streams, ProcessGroup group) {
  const std::string& program = spec.arguments.front();
  const auto check = [&](int error) {
    if (error == 0) return;
    const std::string place = spec.folder ? " in " + *spec.folder : "";
    fail(system_code(error), fmt::format("start {}{}{}", program, place, hint_for(spec, error)));
  };

  posix_spawn_file_actions_t actions;
  check(posix_spawn_file_actions_init(&actions));
  const OnExit destroy_actions([&] { posix_spawn_file_actions_destroy(&actions); });
  for (std::size_t fd = 0; fd < streams.size(); ++fd) {
    check(posix_spawn_file_actions_adddup2(&actions, streams[fd]->fd, static_cast<int>(fd)));
  }
  // Other libraries open descriptors without `O_CLOEXEC`.
  check(posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1));
  if (spec.folder) check(posix_spawn_file_actions_addchdir_np(&actions, spec.folder->c_str()));

  posix_spawnattr_t attributes;
  check(posix_spawnattr_init(&attributes));
  const OnExit destroy_attributes([&] { posix_spawnattr_destroy(&attributes); });
  set_spawn_attributes(attributes, group);

  const std::vector<std::string> environment = environment_of(spec);
  keep_statuses_of_children();
  pid_t id = 0;
  check(posix_spawnp(&id, program.c_str(), &actions, &attributes,
                     null_terminated(spec.arguments).data(), null_terminated(environment).data()));
  return id;
}

}  // namespace leat::detail
