#pragma once

#include <memory>

namespace leat::detail {

class Descriptor;

struct ReleaseDescriptor {
  void operator()(Descriptor* descriptor) const noexcept;
};

/// The one owner of a descriptor. Dropping it closes the descriptor, which is safe while operations
/// wait on it.
using Handle = std::unique_ptr<Descriptor, ReleaseDescriptor>;

/// The base of everything that wraps a descriptor. All of these belong to one loop at a time, and
/// may move to another while no operation waits on them.
class Resource {
 public:
  /// Closes it now, and declares a stream whole. Operations that wait, and later ones, fail with
  /// `Errc::closed`.
  void close() noexcept;

  /// False once it is closed or moved from.
  [[nodiscard]] bool is_open() const noexcept;

  /// The file descriptor, which stays this object's. It is -1 unless `is_open()`.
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
