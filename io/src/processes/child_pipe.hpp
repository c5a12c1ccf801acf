#pragma once

#include <memory>
#include <utility>

#include <leat/io/detail/polling.hpp>
#include <leat/runtime/event.hpp>

#include "descriptor.hpp"

namespace leat::detail {

/// Tells a command how this side of one of its pipes has ended. The body may have moved that side
/// into a `Reader` or a `Writer`, so the command cannot look for itself.
class ChildPipe {
 public:
  /// Takes this side's file as its stream is closed or destroyed.
  void end(std::shared_ptr<OpenFile> file, Descriptor::Ending ending) noexcept {
    ended_first_ = !has_event(file->fd);
    // If the child has stopped reading by itself, its status says whether that matters.
    if (ending != Descriptor::Ending::part || !ended_first_) return;
    held_ = std::move(file);
    cut_.set();
  }

  /// Whether this side has ended while the child's was still open.
  [[nodiscard]] bool ended_first() const noexcept { return ended_first_; }

  /// Waits until the child's input has ended as a part. A pipe cannot be reset, and closing it
  /// would give the child a clean end, so it then stays open for as long as this lives.
  auto wait_until_cut() noexcept { return cut_.wait(); }

 private:
  bool ended_first_ = false;
  std::shared_ptr<OpenFile> held_;
  Event cut_;
};

}  // namespace leat::detail
