#pragma once

// The calls of everything that wraps a file descriptor: streams, listeners, `UdpSocket` and
// `FdWatch`.

#include <utility>

#include <leat/io/detail/handle.hpp>

namespace leat::detail {

/// It belongs to one loop at a time, and may move to another while no operation waits on it. Using
/// it from another loop while one does wait ends the program with a message: use `on_loop`.
class Resource {
 public:
  /// Closes it now. Operations that wait, and later ones, fail with `Errc::closed`. For a stream,
  /// this also says that all has been written, so its peer gets a clean end whatever becomes of
  /// the task.
  void close() noexcept;

  /// False once it is closed or moved from.
  [[nodiscard]] bool is_open() const noexcept;

  /// The file descriptor, which you must not close. It is -1 unless `is_open()`. Every descriptor
  /// that leat owns is close-on-exec.
  [[nodiscard]] int native_handle() const noexcept;

 protected:
  Resource() = default;
  explicit Resource(Handle handle) noexcept : handle_(std::move(handle)) {}
  Resource(Resource&&) = default;
  Resource& operator=(Resource&&) = default;
  ~Resource() = default;

  [[nodiscard]] Descriptor* descriptor() const noexcept { return handle_.get(); }

 private:
  friend class RunningCommand;

  Handle handle_;
};

}  // namespace leat::detail
