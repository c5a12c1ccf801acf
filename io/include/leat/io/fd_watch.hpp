#pragma once

#include <leat/io/detail/operations.hpp>

namespace leat {

/// Waits for a descriptor that somebody else owns and does the I/O on, such as a C library.
/// Once the watch is destroyed, the descriptor may be closed and its number reused at once.
class FdWatch : public detail::Resource {
 public:
  explicit FdWatch(int fd);

  /// These wait until a call would not block, which an error or a hang-up ensures too. They return
  /// at once if that is so already. Cancellation: stops the wait.
  detail::Perform readable() [[clang::lifetimebound]] {
    return {descriptor(), detail::Action::await_readable};
  }
  detail::Perform writable() [[clang::lifetimebound]] {
    return {descriptor(), detail::Action::await_writable};
  }
};

}  // namespace leat
