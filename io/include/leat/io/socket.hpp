#pragma once

// The calls that sockets share. All have `set_option` and `option`. `TcpStream` and `UnixStream`
// have the rest too, and those of descriptor_stream.hpp.

#include <cstddef>
#include <cstdint>

#include <leat/io/descriptor_stream.hpp>
#include <leat/io/file.hpp>

namespace leat::detail {

void set_socket_option(const Descriptor* socket, int level, int name, const void* value,
                       std::size_t size);
void get_socket_option(const Descriptor* socket, int level, int name, void* value,
                       std::size_t size);

template <class Base>
class Socket : public Base {
 public:
  /// Calls `setsockopt`, as in `set_option(SOL_SOCKET, SO_KEEPALIVE, 1)`. Fails with the kernel's
  /// error.
  template <class T>
  void set_option(int level, int name, const T& value) {
    set_socket_option(this->descriptor(), level, name, &value, sizeof(value));
  }
  /// The same for a flag, which the kernel takes as an `int`.
  void set_option(int level, int name, bool on) { set_option(level, name, on ? 1 : 0); }

  /// Calls `getsockopt`. Fails with the kernel's error.
  template <class T = int>
  [[nodiscard]] T option(int level, int name) const {
    T value{};
    get_socket_option(this->descriptor(), level, name, &value, sizeof(value));
    return value;
  }

 protected:
  Socket() = default;
  explicit Socket(Handle handle) noexcept : Base(std::move(handle)) {}
};

class SocketStream : public Socket<DescriptorStream> {
 public:
  /// Gives the peer a clean end of the stream, after what has been written, whatever becomes of the
  /// task. Reading goes on. A write that is still waiting fails. It does nothing if the connection
  /// is gone.
  void shutdown_write() noexcept;

  /// True if a listener's `shutdown` has ended the input before the peer did.
  [[nodiscard]] bool cut_off() const noexcept;

  /// A `write` of `size` bytes of `file` from `offset`, which do not pass through user memory.
  /// Fails with `Errc::truncated` if the file ends first.
  SendFile send_file(const File& file, std::uint64_t offset, std::size_t size)
      [[clang::lifetimebound]] {
    return {descriptor(), file.native_handle(), offset, size};
  }
  /// The same for the whole file.
  SendFile send_file(const File& file) [[clang::lifetimebound]] {
    return send_file(file, 0, file.size());
  }

 protected:
  SocketStream() = default;
  explicit SocketStream(Handle handle) noexcept;
};

}  // namespace leat::detail
