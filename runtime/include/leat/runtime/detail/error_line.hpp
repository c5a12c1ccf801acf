#pragma once

#include <initializer_list>
#include <string_view>

namespace leat::detail {

/// Writes `parts` and a line end to standard error, as the log's default sink does.
void write_error_line(std::initializer_list<std::string_view> parts) noexcept;

/// Keeps the lines that follow back for 2 s or until a flush, unless some are waiting already.
void hold_error_lines() noexcept;
/// Drops the lines that are being kept back.
void discard_held_error_lines() noexcept;

}  // namespace leat::detail
