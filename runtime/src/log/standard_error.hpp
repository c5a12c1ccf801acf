#pragma once

// Two ways to write to standard error. Neither raises SIGPIPE or changes the descriptor's flags,
// which other processes share. Both give how many bytes are dealt with, and after an error that is
// all of them, since there is nowhere left to report it.

#include <cstddef>
#include <string_view>

namespace leat::detail {

/// Writes what can be written without waiting for a reader, which may be nothing.
std::size_t try_write_standard_error(std::string_view bytes) noexcept;

/// Blocks until some of `bytes` are written. The thread must have every signal blocked.
std::size_t write_standard_error(std::string_view bytes) noexcept;

}  // namespace leat::detail
