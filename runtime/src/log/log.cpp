#include <strings.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <string>
#include <utility>

#include <leat/runtime/detail/error_line.hpp>
#include <leat/runtime/detail/log_tag.hpp>
#include <leat/runtime/detail/text.hpp>
#include <leat/runtime/error.hpp>
#include <leat/runtime/log.hpp>

#include "diagnostics/watchdog.hpp"

const leat::TaskLocal<std::string>& leat::detail::log_tag() noexcept {
  static constexpr TaskLocal<std::string> tag;
  return tag;
}

namespace leat::log {
namespace {

constexpr std::array<const char*, 5> level_names{"debug", "info", "warning", "error", "off"};

void write_to_standard_error(Level level, std::string_view message) noexcept {
  detail::write_error_line({"leat: ", to_string(level), ": ", message});
}

Level level_from_environment() {
  const char* name = std::getenv("LEAT_LOG");
  if (name == nullptr || *name == '\0' || strcasecmp(name, "warn") == 0) return Level::warning;
  for (std::size_t index = 0; index < level_names.size(); ++index) {
    if (strcasecmp(name, level_names[index]) == 0) return static_cast<Level>(index);
  }
  write_to_standard_error(
      Level::warning,
      fmt::format(
          "LEAT_LOG is '{}', which is not debug, info, warning, error or off; using warning",
          detail::escape_controls(name)));
  return Level::warning;
}

struct State {
  // It publishes nothing, so relaxed is enough.
  std::atomic<Level> level{level_from_environment()};
  // Recursive, since a sink may call something that logs.
  std::recursive_mutex mutex;
  Sink sink;
  bool in_sink = false;
};

State& state() {
  // Never destroyed, so that a destructor can still log at exit.
  static auto* const state = new State;
  return *state;
}

void deliver(Level level, std::string_view message) {
  State& log = state();
  const std::lock_guard guard(log.mutex);
  if (!log.sink || log.in_sink) {
    write_to_standard_error(level, message);
    return;
  }
  log.in_sink = true;
  try {
    log.sink(level, message);
  } catch (...) {
    write_to_standard_error(level, message);
    write_to_standard_error(Level::error, "the log's sink failed: " +
                                              detail::Error(std::current_exception()).message());
  }
  log.in_sink = false;
}

}  // namespace

std::string_view to_string(Level level) noexcept {
  return level_names[static_cast<std::size_t>(level)];
}

Level level() noexcept {
  return state().level.load(std::memory_order_relaxed);
}

void set_level(Level level) noexcept {
  state().level.store(level, std::memory_order_relaxed);
}

Sink set_sink(Sink sink) {
  if (sink) detail::Watchdog::share_descriptors();
  const std::lock_guard guard(state().mutex);
  return std::exchange(state().sink, std::move(sink));
}

void write_text(Level level, std::string_view text) noexcept {
  if (!enabled(level)) return;
  try {
    std::string line = detail::escape_controls(text);
    if (const std::string* tag = detail::log_tag().get()) line.insert(0, *tag + ' ');
    deliver(level, line);
  } catch (const std::bad_alloc&) {
    write_to_standard_error(Level::error, "no memory for a log message");
  }
}

}  // namespace leat::log
