#pragma once

// Middleware that is ready for `Router::use`.

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <leat/http/router.hpp>
#include <leat/runtime/clock.hpp>

namespace leat::http {

/// Gives each request an id, and writes a line for it when its response has ended. The id is the
/// request's X-Request-Id if that is a token of up to 64 bytes, and the response carries it too.
/// Each message that is logged for the request, by the server or by its handler, begins with it.
///
/// A line has the id, the client, the method, the path without its query, the status, the body's
/// bytes and the time, and then "unfinished" if the response was not sent whole. It goes to
/// `write`, which is called on the request's loop, or by default to `log::info`.
Middleware access_log(std::function<void(std::string_view line)> write = {});

/// The id that `access_log` has given to the running task's request. Empty outside one.
std::string_view request_id() noexcept;

/// A middleware that counts requests by method, route and status. Copies share the counts, and are
/// safe from any thread. The label "route" is the route's pattern and an unusual method is "other",
/// so clients cannot add series.
///
/// - `leat_http_requests_total`, by method, route and status;
/// - `leat_http_request_duration_seconds`, a histogram from 1 ms to 10 s, by method and route;
/// - `leat_http_response_bytes_total`, by method and route;
/// - `leat_http_requests_in_flight`, which is how many handlers are running.
class Metrics {
 public:
  Metrics();

  /// Counts `request` once its response has ended. Cancellation: as for `next`.
  Task<Response> operator()(Request& request, const Handler& next) const;

  /// The counts, in Prometheus's text format.
  [[nodiscard]] std::string prometheus() const;
  /// A response with those, and then `more` of that format, such as a stage report.
  [[nodiscard]] Response page(std::string_view more = {}) const;

 private:
  class Counts;

  std::shared_ptr<Counts> counts_;
};

/// Answers 503 at once while `most` requests are inside `next`. In front of a stage's `call`, it
/// keeps clients from waiting for room in the queue.
Middleware limit_concurrency(std::size_t most);

/// Which other sites' pages may call a server, and how.
struct CorsOptions {
  /// The sites whose pages may call, as in "https://app.example.org". "*" is any.
  std::vector<std::string> origins{};
  /// The methods that they may use.
  std::vector<std::string> methods{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"};
  /// The headers that they may send. If this is empty, they may send any.
  std::vector<std::string> headers{};
  /// The headers of a response that they may read, beyond the usual ones.
  std::vector<std::string> exposed_headers{};
  /// Whether their requests may carry cookies.
  bool credentials = false;
  /// How long a browser may remember the answer to a preflight request.
  Duration max_age = std::chrono::minutes(10);
};

/// Answers browsers' preflight requests, and marks the responses that those sites may read. Fails
/// with `Errc::misuse` if there is no origin or one is malformed, and for "*" with `credentials`.
Middleware cors(CorsOptions options);

/// The settings of `gzip`.
struct GzipOptions {
  /// A body that is known to be smaller is left alone.
  std::size_t min_size = 1024;
  /// From 1, the quickest, to 9, the smallest.
  int level = 4;
};

/// Compresses text, JSON, XML, JavaScript and WebAssembly for the clients that accept gzip. No
/// write of a streamed body is held back for the next. It passes over ranges, and responses that
/// have a Content-Encoding or "Cache-Control: no-transform". Fails with `Errc::misuse` for a bad
/// level.
Middleware gzip(GzipOptions options = {});

}  // namespace leat::http
