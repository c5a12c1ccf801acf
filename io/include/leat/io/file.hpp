#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <leat/io/descriptor_stream.hpp>
#include <leat/runtime/detail/fallible.hpp>

namespace leat {

namespace detail {

/// A string, or a `std::filesystem::path` without the cost of its header.
struct Path {
  Path(std::convertible_to<std::string_view> auto&& path) : text(std::string_view(path)) {}
  template <class P>
    requires requires(const P& path) { path.native(); }
  Path(const P& path) : text(path.native()) {}

  std::string text;
};

}  // namespace detail

/// How `File::open` opens a file.
enum class OpenMode {
  read,        ///< It must exist.
  write,       ///< Created, or emptied.
  append,      ///< Created if it is missing. Every write goes to the end.
  update,      ///< For reading and writing. Created if it is missing, and never emptied.
  create_new,  ///< For reading and writing. It must not exist.
};

/// A file. As a stream it is read and written at its own position, which `read_at` and `write_at`
/// neither use nor move.
///
/// Cancellation, for all its operations: one that has started is waited for, and delivers its
/// result. So a write is never left half done.
///
/// It has `read`, `receive` and `write` from descriptor_stream.hpp, and `close` from resource.hpp.
/// It belongs to one loop at a time, and may move to another while no operation waits on it.
class File : public detail::DescriptorStream {
 public:
  /// One that is closed.
  File() = default;

  /// Opens `path`, which is a string or a `std::filesystem::path`. A file that is created gets
  /// `permissions`, less the umask. Fails with the kernel's error, in a message that has the path.
  static detail::Fallible<File> open(detail::Path path, OpenMode mode = OpenMode::read,
                                     unsigned permissions = 0666);
  /// Renames a file or a folder, replacing `to` if it exists.
  static detail::Fallible<> rename(detail::Path from, detail::Path to);
  /// Removes a file or an empty directory.
  static detail::Fallible<> remove(detail::Path path);

  /// Makes `bytes` the whole content of a file, and waits until that is on the disk. Readers find
  /// all of the old content or all of the new, also after a failure or a crash. A file that exists
  /// keeps its permissions and, where that is allowed, its owner; a link to one is followed.
  /// A crash may leave a draft beside it, whose name begins with ".leat-".
  static Task<> save(detail::Path path, std::string bytes);

  /// Takes over a descriptor.
  static File adopt(int fd);

  /// Fills `room` from `offset`, and gives how many bytes that was: fewer only at the file's end.
  /// Any number of these and of `write_at` run at once.
  detail::Read read_at(std::uint64_t offset, MutableBytes room [[clang::lifetimebound]]) const
      [[clang::lifetimebound]] {
    return {descriptor(), detail::Action::read_at, room, offset};
  }

  /// Writes all of `bytes` at `offset`. Fails with `Errc::misuse` in `OpenMode::append`.
  detail::Perform write_at(std::uint64_t offset, Bytes bytes [[clang::lifetimebound]])
      [[clang::lifetimebound]] {
    return {descriptor(), detail::Action::write_at, bytes, offset};
  }

  /// Waits until the writes that have finished are on the disk, and so is the name of a file that
  /// `open` may have made. A folder that is opened for reading takes this too, which makes a
  /// `rename` in it last.
  detail::Fallible<> sync() [[clang::lifetimebound]];

  /// Moves the position at which `read` and `write` go on. It is not awaited, and does not wait for
  /// reads and writes that are under way, so await those first.
  void seek(std::uint64_t position);
  /// Gives that position.
  [[nodiscard]] std::uint64_t position() const;

  /// Cuts the file to `size` bytes, or pads it with zeros. The position stays where it is. It does
  /// not wait its turn behind writes, so await those first.
  detail::Fallible<> resize(std::uint64_t size) [[clang::lifetimebound]];

  /// How many bytes it holds now. This does not wait, and is not awaited.
  [[nodiscard]] std::uint64_t size() const;

 private:
  explicit File(detail::Handle handle) noexcept : DescriptorStream(std::move(handle)) {}
};

}  // namespace leat
