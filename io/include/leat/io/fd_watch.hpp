#pragma once

#include <leat/io/detail/operations.hpp>
#include <leat/io/resource.hpp>

namespace leat {

/// Waits for a descriptor that somebody else owns and does the I/O on, such as a C library.
/// Once the watch is destroyed, the descriptor may be closed and its number reused at once.
/// It belongs to one loop at a time. Its `close` ends the watch, and leaves the descriptor open.
class FdWatch : public detail::Resource {
 public:
  /// Fails with `EBADF` if `fd` is negative.
  explicit FdWatch(int fd);

  /// Waits until a read would not block, which is also so after an error or a hang-up. It returns
  /// at once if that is so already. Cancellation: stops the wait.
  detail::Perform readable() [[clang::lifetimebound]] {
    return {descriptor(), detail::Action::await_readable};
  }
  /// The same for a write.
  detail::Perform writable() [[clang::lifetimebound]] {
    return {descriptor(), detail::Action::await_writable};
  }
};

}  // namespace leat
