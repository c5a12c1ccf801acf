#pragma once

// libedit can draw its line afresh, but has no call to take it off the screen.

#include <string_view>

namespace leat::detail {

int screen_columns() noexcept;

/// How many rows below the start of `prompt` the cursor is, after that and `typed`.
int cursor_row(std::string_view prompt, std::wstring_view typed, int columns) noexcept;

/// Clears the screen from the start of the row that is `above` rows over the cursor's.
void erase_rows(int above) noexcept;

}  // namespace leat::detail
