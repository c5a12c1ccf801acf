#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <new>

#include <fmt/format.h>

#include <leat/http/static_files.hpp>
#include <leat/runtime/blocking.hpp>
#include <leat/runtime/sleep.hpp>

#include "cache.hpp"
#include "conditions.hpp"
#include "content_type.hpp"
#include "date.hpp"
#include "response_access.hpp"
#include "root.hpp"
#include "server/exchange.hpp"
#include "text.hpp"

namespace leat::http {
namespace {

using detail::CachedFile;
using detail::Opened;
using detail::Selection;
using leat::detail::fail;

/// A file up to this size is read while it is opened, and may be kept in memory.
constexpr std::uint64_t small_size = std::uint64_t{16} * 1024;
/// A larger one goes through a recycled block: faulting in a fresh buffer for each response costs
/// more than filling it.
constexpr std::uint64_t piece_size = leat::detail::block_size;

/// How often a request lets others go first, so that they can share the check of a file's status.
constexpr int most_turns_before_check = 4;

bool is_hidden(std::string_view path) noexcept {
  while (!path.empty()) {
    const std::string_view name = detail::take_until(path, '/');
    if (name.starts_with('.') && name != ".well-known") return true;
  }
  return false;
}

/// Whether `path` has a segment that the client spelt with an escaped slash, decoded or not. That
/// would be a second name for a file, which a route that guards the first does not match.
bool came_with_escaped_slash(const detail::Target& target, std::string_view path) noexcept {
  const auto has = [](std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
  };
  if (!has(target.path(), detail::escaped_slash)) return false;
  for (std::string_view rest = target.path(); !rest.empty();) {
    const std::string_view segment = detail::take_until(rest, '/');
    if (!has(segment, detail::escaped_slash)) continue;
    if (has(path, segment) || has(path, target.unescaped(segment))) return true;
  }
  return false;
}

detail::Version version_of(const struct stat& status) {
  // Reproducible builds date all files 1970, 1980 or 1985, whatever is in them.
  constexpr std::time_t year_1990 = 631'152'000;
  // Anybody can set the time of the last write, but not that of the inode's last change.
  detail::Version version{
      .tag = fmt::format("\"{:x}-{:x}.{:x}-{:x}\"", status.st_ino, status.st_ctim.tv_sec,
                         status.st_ctim.tv_nsec, status.st_size),
      .modified = std::min(status.st_mtim.tv_sec, std::time(nullptr)),
      .size = static_cast<std::uint64_t>(status.st_size)};
  if (status.st_mtim.tv_sec < year_1990) version.modified.reset();
  return version;
}

Response response_to_error(int error, const std::string& path) {
  switch (error) {
    case ENOENT:
    case ENOTDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENXIO:
      return Response::error(404);
    case EACCES:
    case EPERM:
      return Response::error(403);
    case EMFILE:
    case ENFILE:
    case ENOMEM:
      return Response::error(503);
    default:
      fail({error, std::system_category()}, "open " + path);
  }
}

/// Relative links in a folder's index work only if its path ends with "/".
Response redirect_to_folder(const Request& request) {
  Response response = Response::error(301);
  // The path has one "/" in front. The target may have two, which would name another host.
  response.add_header("Location", fmt::format("{}/{}{}", detail::encode_path(request.path()),
                                              request.query().empty() ? "" : "?", request.query()));
  return response;
}

std::string read_now(const Opened& file, Selection part) {
  std::string bytes(part.length, '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const auto count = TEMP_FAILURE_RETRY(pread(file.fd(), &bytes[done], bytes.size() - done,
                                                static_cast<off_t>(part.offset + done)));
    if (count < 0) fail({errno, std::system_category()}, "read a file");
    if (count == 0) fail(Errc::truncated, "read a file that has shrunk");
    done += static_cast<std::size_t>(count);
  }
  return bytes;
}

Task<> copy(const File& file, Selection part, BodyWriter& out) {
  const leat::detail::Block piece = leat::detail::take_block();
  if (!piece) throw std::bad_alloc();
  for (std::uint64_t done = 0; done < part.length;) {
    const auto room = std::span(piece.get(), std::min(piece_size, part.length - done));
    const std::size_t count = co_await file.read_at(part.offset + done, room);
    if (count < room.size()) fail(Errc::truncated, "read a file that has shrunk");
    co_await out.write(room);
    done += count;
  }
}

Body contents(Opened opened, Selection part) {
  if (part.length <= small_size) return read_now(opened, part);
  // Otherwise older versions of io_uring answer EAGAIN for whatever is not cached.
  fcntl(opened.fd(), F_SETFL, 0);
  return Body::stream([file = File::adopt(opened.release()),
                       part](BodyWriter& out) { return copy(file, part, out); },
                      part.length);
}

Headers headers_for(std::string_view name, const detail::Version& version, Selection part) {
  Headers headers;
  if (part.status != 304) headers.add("Content-Type", detail::content_type_of(name));
  headers.add("ETag", version.tag);
  if (version.modified) headers.add("Last-Modified", detail::format_date(*version.modified));
  if (part.status == 304) return headers;
  headers.add("X-Content-Type-Options", "nosniff");
  headers.add("Accept-Ranges", "bytes");
  if (part.status == 206) {
    headers.add("Content-Range", fmt::format("bytes {}-{}/{}", part.offset,
                                             part.offset + part.length - 1, version.size));
  }
  return headers;
}

Response response_of(Selection part, Headers headers, Body body) {
  Response response(part.status);
  detail::ResponseAccess::set_headers(response, std::move(headers));
  response.set_body(std::move(body));
  return response;
}

Response unmet_condition(Selection part, const detail::Version& version) {
  Response response = Response::error(part.status);
  if (part.status == 416) {
    response.add_header("Content-Range", fmt::format("bytes */{}", version.size));
  }
  return response;
}

Response respond_from_disk(const Request& request, std::string_view name, Opened file,
                           const detail::Version& version) {
  const Selection part = detail::select(request, version);
  if (part.status >= 400) return unmet_condition(part, version);
  return response_of(part, headers_for(name, version, part), contents(std::move(file), part));
}

Response respond_from_memory(const Request& request, std::string_view name,
                             const CachedFile& file) {
  const Selection part = detail::select(request, file.version);
  if (part.status >= 400) return unmet_condition(part, file.version);
  return response_of(part,
                     part.status == 200 ? file.headers : headers_for(name, file.version, part),
                     file.bytes.substr(part.offset, part.length));
}

/// The file that `path` asks for, as `Root::open` takes it. Empty if it is not to be served.
std::optional<std::string> name_of(const Request& request, std::string_view path) {
  const detail::Exchange& exchange = detail::Exchange::of(request);
  const detail::Target& target = exchange.head().target;
  if (!exchange.only_reads() || came_with_escaped_slash(target, path)) return std::nullopt;
  if (path == target.path()) path = target.unescaped(target.path());
  // The caller may have taken the path from anywhere.
  auto name = detail::normalize(path);
  if (!name || is_hidden(*name) || detail::is_one_of('\0', *name)) return std::nullopt;
  if (name->ends_with('/')) *name += "index.html";
  return name;
}

/// For a request to which `name_of` gives nothing.
Response refusal_of(const Request& request) {
  if (detail::Exchange::of(request).only_reads()) return Response::error(404);
  Response response = Response::error(405);
  response.add_header("Allow", "GET, HEAD");
  return response;
}

}  // namespace

/// What the copies of a `StaticFiles` share.
class detail::Site {
 public:
  explicit Site(const std::string& root) : root_(root) {}

  Task<Response> respond(const Request& request, std::optional<std::string> name) {
    if (!name) co_return refusal_of(request);
    FileCache::Candidate found = cache_.find(*name);
    // The other requests that are at hand find the file too, and then one check does for all. A
    // loop may take them in a few at a time.
    for (int turn = 0; found && turn < most_turns_before_check; ++turn) {
      co_await yield();
      if (!found.is_being_joined()) break;
    }
    if (const CachedFile* cached = cache_.confirm(*name, found)) {
      co_return respond_from_memory(request, *name, *cached);
    }
    co_return co_await blocking([&] { return open_and_respond(request, *name); });
  }

  Response blocking_respond(const Request& request, const std::optional<std::string>& name) {
    if (!name) return refusal_of(request);
    const FileCache::Candidate found = cache_.find(*name);
    const CachedFile* cached = cache_.confirm(*name, found);
    return cached ? respond_from_memory(request, *name, *cached) : open_and_respond(request, *name);
  }

 private:
  Response open_and_respond(const Request& request, const std::string& name) {
    Opened file = root_.open(name);
    if (file.error() != 0) return response_to_error(file.error(), name);
    struct stat status{};
    if (fstat(file.fd(), &status) != 0) return response_to_error(errno, name);
    if (S_ISDIR(status.st_mode) && !request.path().ends_with('/')) {
      return redirect_to_folder(request);
    }
    if (!S_ISREG(status.st_mode)) return Response::error(404);

    const Version version = version_of(status);
    if (version.size > small_size || !FileCache::admits(file, status)) {
      return respond_from_disk(request, name, std::move(file), version);
    }
    const Selection whole{.length = version.size};
    CachedFile cached{status, version, headers_for(name, version, whole), read_now(file, whole)};
    Response response = respond_from_memory(request, name, cached);
    cache_.keep(name, std::move(cached));
    return response;
  }

  Root root_;
  FileCache cache_{root_};
};

StaticFiles::StaticFiles(const leat::detail::Path& root)
    : site_(std::make_shared<detail::Site>(root.text)) {}

Task<Response> StaticFiles::operator()(const Request& request) const {
  return (*this)(request, request.path());
}

Task<Response> StaticFiles::operator()(const Request& request, std::string_view path) const {
  // A handler may return this task, which then outlives a path that the handler has put together.
  return site_->respond(request, name_of(request, path));
}

Response StaticFiles::blocking_respond(const Request& request, std::string_view path) const {
  return site_->blocking_respond(request, name_of(request, path));
}

}  // namespace leat::http
