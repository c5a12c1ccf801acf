#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include <fmt/format.h>

#include <leat/http/middleware.hpp>
#include <leat/runtime/detail/on_exit.hpp>

#include "text.hpp"

namespace leat::http {
namespace {

/// The upper bounds of the histogram's buckets, in seconds.
constexpr std::array bucket_bounds{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                   0.25,  0.5,    1.0,   2.5,  5.0,   10.0};

/// Clients choose the method, and must not be able to make series without bound.
std::string_view method_label(std::string_view method) noexcept {
  for (const std::string_view known :
       {"GET", "POST", "HEAD", "PUT", "DELETE", "PATCH", "OPTIONS"}) {
    if (method == known) return known;
  }
  return "other";
}

std::string route_label(std::string_view route) {
  std::string label;
  for (const char c : leat::detail::escape_controls(route)) {
    if (c == '"' || c == '\\') label += '\\';
    label += c;
  }
  return label;
}

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

}  // namespace

class Metrics::Counts {
 public:
  void enter() noexcept { in_flight_.fetch_add(1, std::memory_order_relaxed); }
  void leave() noexcept { in_flight_.fetch_sub(1, std::memory_order_relaxed); }
  void end(const Request& request, const Outcome& outcome, Duration took);
  std::string text() const;

 private:
  struct Series {
    std::map<int, std::uint64_t> by_status;
    /// The last is for what is past every bound.
    std::array<std::uint64_t, bucket_bounds.size() + 1> by_duration{};
    double seconds = 0;
    std::uint64_t bytes = 0;
  };
  /// By route, and then by method.
  using Routes = std::map<std::string, std::map<std::string_view, Series>, std::less<>>;

  static std::string histogram(std::string_view labels, const Series& series);

  std::atomic<std::int64_t> in_flight_ = 0;
  mutable std::mutex mutex_;
  Routes routes_;
};

void Metrics::Counts::end(const Request& request, const Outcome& outcome, Duration took) {
  const double seconds = std::chrono::duration<double>(took).count();
  const auto bucket = std::ranges::lower_bound(bucket_bounds, seconds) - bucket_bounds.begin();
  const std::lock_guard guard(mutex_);
  auto route = routes_.find(request.route());
  if (route == routes_.end()) route = routes_.try_emplace(std::string(request.route())).first;
  Series& series = route->second[method_label(request.method())];
  ++series.by_status[outcome.status];
  ++series.by_duration[static_cast<std::size_t>(bucket)];
  series.seconds += seconds;
  series.bytes += outcome.body_size;
}

std::string Metrics::Counts::histogram(std::string_view labels, const Series& series) {
  constexpr std::string_view name = "leat_http_request_duration_seconds";
  std::string lines;
  std::uint64_t count = 0;
  for (std::size_t i = 0; i < series.by_duration.size(); ++i) {
    count += series.by_duration[i];
    const std::string bound = i < bucket_bounds.size() ? fmt::to_string(bucket_bounds[i]) : "+Inf";
    lines += fmt::format("{}_bucket{{{},le=\"{}\"}} {}\n", name, labels, bound, count);
  }
  return lines + fmt::format("{0}_sum{{{1}}} {2}\n{0}_count{{{1}}} {3}\n", name, labels,
                             series.seconds, count);
}

std::string Metrics::Counts::text() const {
  const Routes routes = [this] {
    const std::lock_guard guard(mutex_);
    return routes_;
  }();
  std::string requests =
      heading("leat_http_requests_total", "counter", "Requests that have ended.");
  std::string bytes = heading("leat_http_response_bytes_total", "counter", "Bytes of bodies sent.");
  std::string durations = heading("leat_http_request_duration_seconds", "histogram",
                                  "From a request's headers to the end of its response.");
  for (const auto& [route, methods] : routes) {
    for (const auto& [method, series] : methods) {
      const std::string labels =
          fmt::format(R"(method="{}",route="{}")", method, route_label(route));
      for (const auto& [status, count] : series.by_status) {
        requests +=
            fmt::format("leat_http_requests_total{{{},status=\"{}\"}} {}\n", labels, status, count);
      }
      bytes += fmt::format("leat_http_response_bytes_total{{{}}} {}\n", labels, series.bytes);
      durations += histogram(labels, series);
    }
  }
  return requests + bytes + durations +
         heading("leat_http_requests_in_flight", "gauge", "Requests whose handlers are running.") +
         fmt::format("leat_http_requests_in_flight {}\n", in_flight_.load());
}

Metrics::Metrics() : counts_(std::make_shared<Counts>()) {}

Task<Response> Metrics::operator()(Request& request, const Handler& next) const {
  request.on_end([counts = counts_, &request, start = now()](const Outcome& outcome) {
    counts->end(request, outcome, now() - start);
  });
  counts_->enter();
  const leat::detail::OnExit done([this] { counts_->leave(); });
  co_return co_await next(request);
}

std::string Metrics::prometheus() const {
  return counts_->text();
}

Response Metrics::page(std::string_view more) const {
  Response response(prometheus().append(more));
  response.set_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
  return response;
}

}  // namespace leat::http
