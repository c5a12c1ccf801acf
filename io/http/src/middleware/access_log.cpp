#include <random>

#include <fmt/format.h>

#include <leat/http/middleware.hpp>
#include <leat/runtime/detail/log_tag.hpp>
#include <leat/runtime/log.hpp>

#include "response_access.hpp"
#include "server/exchange.hpp"
#include "server/target.hpp"
#include "text.hpp"

namespace leat::http {
namespace {

using leat::detail::log_tag;

constexpr std::string_view id_header = "X-Request-Id";
constexpr std::size_t longest_id = 64;

std::string id_for(const Request& request) {
  const std::string_view given = request.header(id_header).value_or("");
  if (given.size() <= longest_id && detail::is_token(given)) return std::string(given);
  thread_local std::mt19937_64 random = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::mt19937_64(seed);
  }();
  return fmt::format("{:016x}", random());
}

std::string log_line(const Request& request, std::string_view id, const Outcome& outcome,
                     Duration took) {
  const auto or_dash = [](std::string_view text) { return text.empty() ? "-" : text; };
  const std::optional<Address> peer = request.peer_address();
  // The query is left out, since it may hold secrets. The path is escaped, so that it is one word.
  return fmt::format(
      "{} {} {} {} {} {} {:.3f}ms{}", id, peer ? peer->host() : "-", or_dash(request.method()),
      or_dash(detail::encode_path(request.path())), outcome.status, outcome.body_size,
      std::chrono::duration<double, std::milli>(took).count(), outcome.whole ? "" : " unfinished");
}

/// A producer and a takeover run after the middleware has returned.
Body with_id(Body body, std::string id) {
  const auto length = body.length();
  return Body::stream(
      [inner = std::move(body), kept = std::move(id)](BodyWriter& out) {
        return log_tag().with(kept, [&inner, &out] { return inner.write_to(out); });
      },
      length);
}

Response::Takeover with_id(Response::Takeover takeover, std::string id) {
  return [inner = std::move(takeover), kept = std::move(id)](AnyStream& stream) {
    return log_tag().with(kept, [&inner, &stream] { return inner(stream); });
  };
}

}  // namespace

Middleware access_log(std::function<void(std::string_view line)> write) {
  return [sink = std::move(write)](Request& request, const Handler& next) -> Task<Response> {
    const std::string id = id_for(request);
    detail::Exchange::of(request).set_id(id);
    if (sink || log::enabled(log::Level::info)) {
      request.on_end([&sink, &request, id, start = now()](const Outcome& outcome) {
        const std::string line = log_line(request, id, outcome, now() - start);
        sink ? sink(line) : log::write_text(log::Level::info, line);
      });
    }
    Response response = co_await log_tag().with(id, [&] { return next(request); });
    response.set_header(id_header, id);
    if (response.content().is_streamed()) response.set_body(with_id(response.take_body(), id));
    if (const auto* takeover = detail::ResponseAccess::takeover(response)) {
      detail::ResponseAccess::set_takeover(response, with_id(*takeover, id));
    }
    co_return response;
  };
}

std::string_view request_id() noexcept {
  const std::string* id = log_tag().get();
  return id != nullptr ? *id : std::string_view();
}

}  // namespace leat::http
