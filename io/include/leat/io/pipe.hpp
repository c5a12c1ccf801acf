#pragma once

#include <utility>

#include <leat/io/detail/descriptor_stream.hpp>

namespace leat {

/// One end of a pipe, or whatever else a process may find in its place: a file, a terminal, a
/// socket, `/dev/null`. A write that nobody will read fails with `EPIPE`, and raises no signal.
///
/// `read`, `receive` and `write` have their contracts in detail/descriptor_stream.hpp, and `close`,
/// `is_open` and `native_handle` in detail/handle.hpp.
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

struct Pipe {
  PipeStream read_end;
  PipeStream write_end;
};

/// A new pipe. Its ends block for other users, so either may be given to a child process.
Pipe pipe();

/// The process's own streams. Their flags are not changed, and closing one leaves the descriptor
/// open. Each call gives a new object, so tasks whose writes must not interleave share one.
PipeStream standard_input();
PipeStream standard_output();
PipeStream standard_error();

}  // namespace leat
