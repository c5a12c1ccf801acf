#pragma once

// The calls that `TcpStream`, `UnixStream`, `PipeStream` and `File` share. They also have `close`,
// `is_open` and `native_handle`, from resource.hpp.

#include <array>
#include <span>

#include <leat/io/detail/operations.hpp>
#include <leat/io/resource.hpp>

namespace leat::detail {

class DescriptorStream : public Resource {
 public:
  /// Waits for at least one byte, and gives how many were put in `room`: 0 at the end of the
  /// stream. Where a listener's `shutdown` has ended it, this fails with `Errc::cut_off` instead.
  /// One task may read while another writes. Several reads take turns, in the order they started.
  /// Cancellation: the bytes are either delivered or still in the stream.
  Read read(MutableBytes room [[clang::lifetimebound]]) [[clang::lifetimebound]] {
    return {descriptor(), Action::read, room};
  }

  /// Like `read`, but gives a `Buffer`, which is empty at the end of the stream. No memory is held
  /// while it waits, which suits many connections that are mostly idle.
  Receive receive() [[clang::lifetimebound]] { return Receive(descriptor()); }

  /// Writes all of `bytes`, and never raises SIGPIPE. Writes from several tasks go in the order in
  /// which they started, and never interleave.
  ///
  /// Cancellation, or a failure such as a full disk, may leave a part written. Later writes then
  /// fail with `Errc::closed`, so that the stream does not go on after a gap. After a reset they
  /// fail with the kernel's own error.
  Perform write(Bytes bytes [[clang::lifetimebound]]) [[clang::lifetimebound]] {
    return {descriptor(), Action::write, bytes};
  }

  /// Writes the pieces as one `write`, without copying them.
  WritePieces write(std::span<const Bytes> pieces) [[clang::lifetimebound]] {
    return {descriptor(), pieces};
  }
  /// The same for two or more arguments, as in `write(line, "\n")`. Only the first six can be
  /// string literals, since a literal becomes `Bytes` only as a direct argument.
  template <class... More>
  WritePieces write(Bytes first [[clang::lifetimebound]], Bytes second [[clang::lifetimebound]],
                    Bytes third = {}, Bytes fourth = {}, Bytes fifth = {}, Bytes sixth = {},
                    More&&... more) [[clang::lifetimebound]] {
    return {descriptor(), std::array{first, second, third, fourth, fifth, sixth, Bytes(more)...}};
  }

 protected:
  using Resource::Resource;
};

}  // namespace leat::detail
