#pragma once

#include <memory>
#include <string_view>

#include <leat/http/request.hpp>
#include <leat/http/response.hpp>
#include <leat/io/file.hpp>

namespace leat::http {

namespace detail {
class Site;
}  // namespace detail

/// A handler that answers GET and HEAD with the regular files under a folder. The type follows the
/// extension. A folder's own path gives its index.html, and is never listed. Copies share their
/// state, and are safe from any thread.
///
/// Nothing outside the folder is served, wherever a symbolic link points, and nor is a name that
/// begins with a dot, apart from ".well-known". Both get 404, as does a name that the client
/// has spelt with an escaped slash.
///
/// It sends ETag and Last-Modified, and honours all five "If-" headers. The ETag comes from the
/// inode, so copies on two machines have different ones. A file dated before 1990, as reproducible
/// builds leave it, has no Last-Modified. One byte range gets 206 or 416, and a request for several
/// gets the whole file.
///
/// Up to 1,024 files of up to 16 KiB are kept in memory for a second, if they are on a local file
/// system. A file's status is checked after each request has come, so a change shows at once. Only
/// a write through `mmap`, which leaves the status alone, can take that second to show.
class StaticFiles {
 public:
  /// Fails unless `root` is a folder. It is looked up for each request, so it may be replaced.
  explicit StaticFiles(const leat::detail::Path& root);

  /// Answers with the file at the request's path. Files are opened and read on the blocking pool.
  /// Cancellation: as for `blocking`.
  Task<Response> operator()(const Request& request [[clang::lifetimebound]]) const
      [[clang::lifetimebound]];
  /// The same for the file at `path`, which is copied.
  Task<Response> operator()(const Request& request [[clang::lifetimebound]],
                            std::string_view path) const [[clang::lifetimebound]];

  /// The same for a thread that may block, such as a stage's.
  [[nodiscard]] Response blocking_respond(const Request& request, std::string_view path) const;

 private:
  std::shared_ptr<detail::Site> site_;
};

}  // namespace leat::http
