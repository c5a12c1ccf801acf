#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>

namespace leat::detail {

/// Writes `parts` and a line end to standard error, as the log's default sink does.
void write_error_line(std::initializer_list<std::string_view> parts) noexcept;

/// Keeps the lines that follow back for 2 s or until a flush, unless some are waiting already.
void hold_error_lines() noexcept;
/// Drops the lines that are being kept back.
void discard_held_error_lines() noexcept;

/// Something that is on the same screen as standard error, such as a line that is being typed.
class ScreenSharer {
 public:
  /// Calls `write`, which writes whole lines, with this out of the way. It may block.
  virtual void make_way_for(const std::function<void()>& write) = 0;

 protected:
  ~ScreenSharer() = default;
};

/// Has the log's own thread write every line from now on, through `sharer`. Null ends that, and
/// returns once the last one is no longer in use.
void share_error_screen(ScreenSharer* sharer);

}  // namespace leat::detail
