#include "screen.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cwchar>

namespace leat::detail {
namespace {

constexpr int usual_columns = 80;
constexpr int tab_stop = 8;

/// Moves as libedit's does.
struct Cursor {
  void pass(wchar_t character) noexcept {
    if (character == L'\n') {
      next_row();
    } else if (character == L'\t') {
      do advance(1);
      while (column % tab_stop != 0);
    } else if (character < L' ' || character == L'\x7f') {
      // Shown as ^A, which may be split between rows.
      advance(1);
      advance(1);
    } else {
      advance(std::max(wcwidth(character), 0));
    }
  }

  void advance(int width) noexcept {
    if (column + width > columns) next_row();
    column += width;
    if (column >= columns) next_row();
  }

  void next_row() noexcept {
    ++row;
    column = 0;
  }

  int columns;
  int row = 0;
  int column = 0;
};

}  // namespace

int screen_columns() noexcept {
  winsize size{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return size.ws_col > 0 ? size.ws_col : usual_columns;
}

int cursor_row(std::string_view prompt, std::wstring_view typed, int columns) noexcept {
  Cursor cursor{.columns = columns};
  std::mbstate_t state{};
  for (const char byte : prompt) {
    wchar_t character = 0;
    if (std::mbrtowc(&character, &byte, 1, &state) == 1) cursor.pass(character);
  }
  for (const wchar_t character : typed) cursor.pass(character);
  return cursor.row;
}

void erase_rows(int above) noexcept {
  if (above > 0) std::printf("\x1b[%dA", above);
  std::fputs("\r\x1b[J", stdout);
  std::fflush(stdout);
}

}  // namespace leat::detail
