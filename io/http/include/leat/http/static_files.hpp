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

/// A handler that serves the regular files under a folder, with content types, ranges and
/// conditional requests. A folder's own path gives its index.html.
///
/// Nothing outside the folder is served, wherever a symbolic link points, and nor is a name that
/// begins with a dot, apart from ".well-known". Both get 404, as does a name that the client
/// has spelt with an escaped slash.
class StaticFiles {
 public:
  /// Fails unless `root` is a folder. It is looked up for each request, so it may be replaced.
  explicit StaticFiles(const leat::detail::Path& root);

  /// Answers with the file at the request's path, or at `path`, which is copied. The disk is used
  /// from the blocking pool. Cancellation: as for `blocking`.
  Task<Response> operator()(const Request& request [[clang::lifetimebound]]) const
      [[clang::lifetimebound]];
  Task<Response> operator()(const Request& request [[clang::lifetimebound]],
                            std::string_view path) const [[clang::lifetimebound]];

  /// The same for a thread that may block, such as a stage's.
  [[nodiscard]] Response blocking_respond(const Request& request, std::string_view path) const;

 private:
  std::shared_ptr<detail::Site> site_;
};

}  // namespace leat::http
