#include "dial.hpp"

#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <leat/io/tcp.hpp>
#include <leat/redis/detail/command.hpp>
#include <leat/runtime/timeout.hpp>

#include "error.hpp"

namespace leat::detail::redis {
namespace {

std::vector<Command> greeting(const Options& options) {
  std::vector<Command> commands;
  if (!options.user.empty()) {
    commands.push_back(command("AUTH", options.user, options.password));
  } else if (!options.password.empty()) {
    commands.push_back(command("AUTH", options.password));
  }
  if (options.database != 0) commands.push_back(command("SELECT", options.database));
  // A server accepts connections while it is still loading its data, and this shows it.
  commands.push_back(command("PING"));
  return commands;
}

Error judge_greeting(std::string_view name, const Reply& reply) {
  if (reply.kind() == Reply::Kind::text) return {};
  if (reply.kind() != Reply::Kind::error) {
    // While a local port has no listener, a socket that is given that port connects to itself.
    return {RedisErrc::unavailable, fmt::format("redis {}: the peer is no Redis server", name)};
  }
  const std::string& text = reply.text();
  // A user who may not send PING is logged in all the same.
  if (name == "PING" && prefix_of(text) == "NOPERM") return {};
  if (name != "AUTH") return refusal(name, text);

  // The server's words are left out, since those for an unknown command repeat its arguments.
  if (code_of(text) == RedisErrc::unavailable) {
    return {RedisErrc::unavailable, "redis AUTH: the server is busy or has too many clients"};
  }
  return {RedisErrc::denied, prefix_of(text) == "WRONGPASS"
                                 ? "redis AUTH: wrong user or password, or the user is disabled"
                                 : "redis AUTH: the server takes no password from this client"};
}

/// Whether a stream has failed in a way that no later attempt will mend: for a bad address, or for
/// a refusal in TLS.
bool is_hopeless(std::error_code code) noexcept {
  return code == std::errc::invalid_argument || code == Errc::malformed || code == Errc::misuse ||
         code == std::errc::protocol_error;
}

Task<Error> greet(Connection& connection, Command command) {
  bool sent = false;
  while (!connection.failure()) {
    sent = sent || connection.try_send(command.bytes());
    co_await connection.receive();
    if (const Reply* reply = connection.next_reply()) {
      co_return judge_greeting(command.name(), *reply);
    }
  }
  co_return connection.failure();
}

Task<Result<std::unique_ptr<Connection>>> open_and_greet(const Options& options) {
  const leat::redis::Dialer over_tcp([&] { return TcpStream::connect(options.address); });
  Task<AnyStream> opening = options.dial ? options.dial() : over_tcp();
  Result<AnyStream> stream = co_await attempt(std::move(opening));
  if (!stream) {
    if (is_hopeless(stream.error())) co_return stream.failure();
    co_return Error(RedisErrc::unavailable, "redis: " + stream.message());
  }

  auto connection = std::make_unique<Connection>(std::move(*stream), options);
  for (Command& command : greeting(options)) {
    const Error error = co_await greet(*connection, std::move(command));
    // In TLS 1.3, it is the first read that learns of a refusal of our certificate.
    if (is_hopeless(connection->read_failure().code())) co_return connection->read_failure();
    // None of the caller's commands was sent, so nothing is in doubt.
    if (error.code() == RedisErrc::lost) co_return Error(RedisErrc::unavailable, error.message());
    if (error) co_return error;
  }
  co_return std::move(connection);
}

}  // namespace

Task<Result<std::unique_ptr<Connection>>> dial(const Options& options) {
  auto outcome = co_await timeout(options.timeout, open_and_greet(options));
  if (!outcome.timed_out()) co_return std::move(outcome).value();
  co_return Error(RedisErrc::unavailable,
                  fmt::format("redis at {}: no connection within the timeout", options.address));
}

}  // namespace leat::detail::redis
