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
/// Lines go to `log::info`, or else to `write`, which is called on the request's loop.
Middleware access_log(std::function<void(std::string_view line)> write = {});

/// The id that `access_log` has given to the running task's request. Empty outside one.
std::string_view request_id() noexcept;

/// A middleware that counts requests by method, route and status. Copies share the counts, and are
/// safe from any thread.
class Metrics {
 public:
  Metrics();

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

struct CorsOptions {
  /// The sites whose pages may call, as in "https://app.example.org". "*" is any.
  std::vector<std::string> origins{};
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

struct GzipOptions {
  /// A body that is known to be smaller is left alone.
  std::size_t min_size = 1024;
  /// From 1, the quickest, to 9, the smallest.
  int level = 4;
};

/// Compresses text, JSON, XML and the like for the clients that accept gzip. Each write of a
/// streamed body still leaves at once.
Middleware gzip(GzipOptions options = {});

}  // namespace leat::http
