#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include <leat/io/buffer.hpp>
#include <leat/io/bytes.hpp>
#include <leat/runtime/detail/fallible.hpp>

namespace leat {

namespace detail {
class MemoryPipe;
}  // namespace detail

/// One end of a `stream_pair`. Its calls promise what a socket's do, cancellation included.
class MemoryStream {
 public:
  MemoryStream(std::shared_ptr<detail::MemoryPipe> in,
               std::shared_ptr<detail::MemoryPipe> out) noexcept
      : in_(std::move(in)), out_(std::move(out)) {}
  MemoryStream(MemoryStream&&) = default;
  MemoryStream& operator=(MemoryStream&& other) noexcept;
  ~MemoryStream() { close(); }

  /// Waits for at least one byte, and gives how many were put in `room`: 0 at the end.
  detail::Fallible<std::size_t> read(MutableBytes room [[clang::lifetimebound]]);
  /// Like `read`, but gives a `Buffer`, which is empty at the end.
  detail::Fallible<Buffer> receive();
  /// Writes all of `bytes`. Fails with `EPIPE` once the other end is closed.
  detail::Fallible<> write(Bytes bytes [[clang::lifetimebound]]);

  /// Gives the other end the end of the stream, after what has been written. Reading goes on.
  void shutdown_write() noexcept;
  /// Ends both directions. Operations that wait here, and later ones, fail with `Errc::closed`.
  void close() noexcept;

 private:
  std::shared_ptr<detail::MemoryPipe> in_;
  std::shared_ptr<detail::MemoryPipe> out_;
};

/// Two streams that are connected in memory, which work under `simulate` and across loops.
/// Up to `capacity` bytes wait in each direction, so 1 delivers them one at a time.
std::pair<MemoryStream, MemoryStream> stream_pair(std::size_t capacity = std::size_t{64} * 1024);

}  // namespace leat
