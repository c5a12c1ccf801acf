#pragma once

#include <utility>

#include <leat/io/descriptor_stream.hpp>

namespace leat {

/// One end of a pipe, or whatever else a process may find in its place: a file, a terminal, a
/// socket, `/dev/null`. A write that nobody will read fails with `EPIPE`, and raises no signal.
///
/// It has `read`, `receive` and `write` from descriptor_stream.hpp, and `close` from resource.hpp.
/// It belongs to one loop at a time, and may move to another while no operation waits on it.
class PipeStream : public detail::DescriptorStream {
 public:
  /// One that is closed.
  PipeStream() = default;
  explicit PipeStream(detail::Handle handle) noexcept : DescriptorStream(std::move(handle)) {}

  /// Takes over a descriptor, without changing whether it blocks.
  static PipeStream adopt(int fd);

  /// True for the process's standard input, output and error.
  [[nodiscard]] bool is_standard() const noexcept;
};

/// What is written to `write_end` can be read from `read_end`.
struct Pipe {
  PipeStream read_end;
  PipeStream write_end;
};

/// A new pipe. Its ends block for other users, so either may be given to a child process.
Pipe pipe();

/// The process's standard input. Its flags are not changed, and closing the stream leaves the
/// descriptor open.
PipeStream standard_input();
/// The same for standard output. Each call gives a new object, so tasks whose writes must not
/// interleave share one. It does not pass through the buffer of `stdout` or `fmt::print`.
PipeStream standard_output();
/// The same for standard error.
PipeStream standard_error();

}  // namespace leat
