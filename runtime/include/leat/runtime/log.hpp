#pragma once

#include <functional>
#include <new>
#include <string_view>

#include <fmt/format.h>

#include <leat/runtime/detail/compiler.hpp>

/// The log that leat writes to, and that programs may use. Every call is safe from any thread.
namespace leat::log {

/// From least to most serious. `off` is only for `set_level`.
enum class Level { debug, info, warning, error, off };

/// The level's name, in lower case.
std::string_view to_string(Level level) noexcept;

/// The least level that is written. At first it is `warning`, unless the environment variable
/// `LEAT_LOG` is `debug`, `info`, `warning`, `error` or `off`.
Level level() noexcept;
/// Changes that for the whole process.
void set_level(Level level) noexcept;
/// Whether a message would be written, for one that is dear to prepare.
inline bool enabled(Level of_message) noexcept {
  return of_message >= level();
}

/// Gets each message as one line, with no line end and with control characters escaped.
/// Calls do not overlap. What a sink throws is written to standard error, with the message.
using Sink = std::function<void(Level level, std::string_view message)>;

/// Replaces the sink, and returns the one before. A sink runs in the task or thread that logs, so
/// one that blocks holds up a loop.
///
/// An empty one means the default, which writes to standard error, never waits for its reader and
/// raises no SIGPIPE. A line is written at once if there is room for it, and otherwise waits in
/// memory, in order. Past 1 MiB of those, lines are dropped, and a later line says how many.
Sink set_sink(Sink sink);

/// Blocks until the default sink has written the lines that wait, or until standard error has taken
/// nothing for 2 s. This is done anyway when `run` returns, at `exit` and in `std::terminate`.
void flush() noexcept;

/// Writes `text` as it is, with no formatting.
void write_text(Level level, std::string_view text) noexcept;

/// Formats a message with fmt and writes it, if `level` is enabled.
template <class... Args>
void write(Level level, fmt::format_string<Args...> format, Args&&... args) {
  if (!enabled(level)) return;
  try {
    write_text(level, fmt::format(format, std::forward<Args>(args)...));
  } catch (const std::bad_alloc&) {
    // Clean-up code logs too, and must not be ended by that.
    write_text(level, "(no memory)");
  }
}

/// `write` at `Level::debug`.
template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  log::write(Level::debug, format, std::forward<Args>(args)...);
}

/// `write` at `Level::info`.
template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  log::write(Level::info, format, std::forward<Args>(args)...);
}

/// `write` at `Level::warning`.
template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  log::write(Level::warning, format, std::forward<Args>(args)...);
}

/// `write` at `Level::error`.
template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  log::write(Level::error, format, std::forward<Args>(args)...);
}

}  // namespace leat::log
