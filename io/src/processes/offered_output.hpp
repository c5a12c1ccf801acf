#pragma once

// A body may ask for its child's output at once, later, or never. Until it asks, nobody reads the
// pipe. If that fills up while the body waits for the child, each would wait for the other for
// ever. So the output is then read into memory, and a body that still asks for it gets a second
// pipe, which carries what was held and then the rest.

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include <leat/io/pipe.hpp>
#include <leat/runtime/event.hpp>
#include <leat/runtime/task.hpp>

#include "descriptor.hpp"

namespace leat::detail {

/// `receive`, for which the closing of this side is the end too.
Task<Buffer> receive_until_closed(PipeStream& stream);

/// Reads until the end, or until a read fails.
Task<> discard_all_of(PipeStream& stream);

/// A pipe from a child, which the body of its command may ask for.
class OfferedOutput {
 public:
  /// `source` and `write_end` are the two ends of the pipe. Past `most_held` bytes, all is dropped.
  OfferedOutput(PipeStream& source, std::shared_ptr<OpenFile> write_end, std::size_t most_held)
      : source_(source), write_end_(std::move(write_end)), most_held_(most_held) {}

  /// Runs beside the body, until this has no more to read.
  Task<> run(std::function<bool()> body_waits_for_child);

  /// Gives the stream for the body to read, or null if output has been dropped.
  PipeStream* claim() noexcept;
  /// Called when the body has returned.
  void end_offer() noexcept;

  [[nodiscard]] bool is_claimed() const noexcept { return is_claimed_; }
  /// Whether the body reads the child's own pipe, or still may.
  [[nodiscard]] bool source_is_for_body() const noexcept {
    return !relays_ && (is_claimed_ || !decided_.is_set());
  }

 private:
  Task<> hold();
  Task<> relay();

  PipeStream& source_;
  /// Only this end can tell whether the pipe is full. It is dropped before anybody reads, since it
  /// would hide the end of the stream.
  std::shared_ptr<OpenFile> write_end_;
  std::size_t most_held_;
  std::string held_;
  Pipe second_pipe_;
  /// Set once the body has asked for the output, or has returned.
  Event decided_;
  bool is_claimed_ = false;
  bool relays_ = false;
  bool has_dropped_ = false;
};

}  // namespace leat::detail
