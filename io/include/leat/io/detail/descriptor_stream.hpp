#pragma once

#include <array>
#include <span>

#include <leat/io/detail/operations.hpp>

namespace leat::detail {

/// What sockets, pipes and files have in common. Reads take turns in the order in which they were
/// started, and so do writes.
class DescriptorStream : public Resource {
 public:
  /// Waits for at least one byte, and gives how many were put in `room`: 0 at the end of the
  /// stream. Where a listener's `shutdown` has ended it, this fails with `Errc::cut_off` instead.
  /// Cancellation: the bytes are either delivered or still in the stream.
  Read read(MutableBytes room [[clang::lifetimebound]]) [[clang::lifetimebound]] {
    return {descriptor(), Action::read, room};
  }

  /// Like `read`, but gives a `Buffer`, which is empty at the end of the stream. No memory is held
  /// while it waits, which suits many connections that are mostly idle.
  Receive receive() [[clang::lifetimebound]] { return Receive(descriptor()); }

  /// Writes all of `bytes`. Writes from several tasks never interleave.
  /// Cancellation: a prefix may have been written. Later writes then fail with `Errc::closed`.
  Perform write(Bytes bytes [[clang::lifetimebound]]) [[clang::lifetimebound]] {
    return {descriptor(), Action::write, bytes};
  }

  /// Writes the pieces as one `write`, without copying them.
  WritePieces write(std::span<const Bytes> pieces) [[clang::lifetimebound]] {
    return {descriptor(), pieces};
  }
  /// The first six are spelled out, since a string literal can become `Bytes` only at the call.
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
