#include <algorithm>
#include <chrono>
#include <tuple>

#include <fmt/format.h>

#include <leat/runtime/attempt.hpp>
#include <leat/runtime/detail/text.hpp>
#include <leat/runtime/shield.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/timeout.hpp>
#include <leat/runtime/when.hpp>
#include <leat/websocket/endpoint.hpp>

#include "connection.hpp"
#include "handshake.hpp"

namespace leat::websocket {
namespace detail {
namespace {

/// How long a session has to begin receiving, once its connection has ended with messages waiting.
/// One that only sends never will, and its clients must not be able to keep it for ever.
constexpr Duration time_to_begin_receiving = std::chrono::seconds(10);

/// As browsers write it: in lower case, with no default port and no last slash.
std::string normal_origin(const std::string& origin) {
  if (origin == "*" || origin == "null") return origin;
  const std::size_t scheme_size = origin.find("://");
  if (scheme_size == std::string::npos) {
    leat::detail::fail(Errc::misuse, fmt::format("WebSocket: write the origin \"{0}\" with its "
                                                 "scheme, as in https://{0}",
                                                 origin));
  }
  // Apps and browser extensions have schemes of their own.
  const bool is_web = leat::detail::equal_ignoring_case(origin.substr(0, 4), "http");
  return is_web ? http::Url(origin).origin() : origin;
}

/// Ends when the time has come to cancel a session whose connection has ended.
Task<> limit_session(Connection& connection, Duration finish_time) {
  co_await connection.wait_for_end();
  if (!connection.user_may_listen()) co_return;
  if (!connection.user_listens()) {
    std::ignore = co_await timeout(time_to_begin_receiving, connection.wait_for_receive());
    if (!connection.user_listens()) co_return;
  }
  while (true) {
    const Timed<> received = co_await timeout(finish_time, connection.wait_for_receive());
    if (received.timed_out()) break;
  }
  leat::detail::fail(Errc::timed_out,
                     "WebSocket: the function was cancelled, since it was still running "
                     "finish_time after its connection had ended");
}

/// Frees the descriptor of a connection whose session outlives it. Never returns.
Task<> close_after_end(Connection& connection, AnyStream& stream) {
  co_await connection.wait_for_end();
  // The server ends a stream more gently than `close` does, so it is left to the server if the
  // session returns soon.
  co_await sleep(std::chrono::seconds(1));
  stream.close();
  co_await sleep(Duration::max());
}

Task<> go_away_at_shutdown(Connection& connection, const http::Request& request) {
  co_await request.wait_for_shutdown();
  connection.go_away();
  co_await sleep(Duration::max());
}

}  // namespace

class EndpointState {
 public:
  EndpointState(EndpointOptions options, SessionCallback session)
      : options_(std::move(options)),
        session_(std::move(session)),
        memory_(std::make_shared<SharedMemory>(options_.message_memory)) {
    check(options_.limits);
    check_subprotocols(options_.subprotocols);
    for (std::string& origin : options_.origins) origin = normal_origin(origin);
  }

  /// Browsers send a site's cookies whichever page connects, and leave this check to the server.
  [[nodiscard]] bool admits_origin_of(const http::Request& request) const {
    const auto origin = request.header("Origin");
    if (!origin) return true;
    const auto is = [&](std::string_view other) {
      return other == "*" || leat::detail::equal_ignoring_case(*origin, other);
    };
    const std::string host(request.header("Host").value_or(""));
    return is("http://" + host) || is("https://" + host) ||
           std::ranges::any_of(options_.origins, is);
  }

  [[nodiscard]] std::string choose_subprotocol(const http::Headers& headers) const {
    const auto offered = items_of(headers, subprotocol_header);
    const auto chosen = std::ranges::find_first_of(options_.subprotocols, offered);
    return chosen == options_.subprotocols.end() ? std::string() : *chosen;
  }

  Task<> serve(AnyStream& stream, http::Request& request, std::string subprotocol) const {
    const auto connection =
        std::make_shared<Connection>(stream, options_.limits, std::move(subprotocol), memory_);
    Socket socket(connection);
    leat::detail::Error failure;
    const auto call = [&]() -> Task<> { co_await session_(socket, request); };
    const auto converse = [&]() -> Task<> {
      const auto ran = co_await attempt(when_any(
          call(), limit_session(*connection, options_.finish_time),
          close_after_end(*connection, stream), go_away_at_shutdown(*connection, request)));
      failure = ran.failure();
      Close close{ran ? Close::normal : Close::internal_error};
      std::ignore = co_await attempt(connection->close(std::move(close)));
    };
    co_await finally(when_all(converse(), connection->run()), connection->leave());
    // The server logs what is thrown, and a client that leaves is no news.
    if (failure && !connection->has_thrown(failure.exception())) failure.raise();
  }

 private:
  EndpointOptions options_;
  SessionCallback session_;
  std::shared_ptr<SharedMemory> memory_;
};

}  // namespace detail

Endpoint::Endpoint(EndpointOptions options, detail::SessionCallback session)
    : state_(std::make_shared<detail::EndpointState>(std::move(options), std::move(session))) {}

http::Response Endpoint::operator()(http::Request& request) const {
  using http::Response;
  const http::Headers headers(request.headers());
  const std::string subprotocol = state_->choose_subprotocol(headers);
  Response response = Response::upgrade(request, detail::protocol_name,
                                        [state = state_, &request, subprotocol](AnyStream& stream) {
                                          return state->serve(stream, request, subprotocol);
                                        });
  if (response.status() != 101) return response;

  if (request.method() != "GET") return Response::error(400, "a WebSocket opens with GET");
  if (headers.get(detail::version_header) != detail::protocol_version) {
    Response refusal = Response::error(426, "this server speaks version 13 of WebSocket");
    refusal.add_header("Upgrade", detail::protocol_name);
    refusal.add_header(detail::version_header, detail::protocol_version);
    return refusal;
  }
  const auto keys = detail::items_of(headers, detail::key_header);
  if (keys.size() != 1 || !detail::is_key(keys[0])) {
    return Response::error(400, "Sec-WebSocket-Key must be 16 bytes in base64");
  }
  if (!state_->admits_origin_of(request)) {
    return Response::error(403, "pages from this origin may not connect");
  }
  response.add_header(detail::accept_header, detail::proof_for(keys[0]));
  if (!subprotocol.empty()) response.add_header(detail::subprotocol_header, subprotocol);
  return response;
}

}  // namespace leat::websocket
