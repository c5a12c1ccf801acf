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
  // Now, since once this server has died it cannot say who the others are.
  if (can_reach_others(options)) commands.push_back(command("CLUSTER", "SLOTS"));
  return commands;
}

Error judge_greeting(std::string_view name, const Reply& reply) {
  if (reply.kind() == Reply::Kind::text || name == "CLUSTER") return {};
  if (reply.kind() != Reply::Kind::error) {
    // While a local port has no listener, a socket that is given that port connects to itself.
    return {RedisErrc::unavailable, fmt::format("redis {}: the peer is no Redis server", name)};
  }
  const std::string& text = reply.text();
  // These refuse PING, and yet serve some other commands.
  const std::string_view prefix = prefix_of(text);
  if (name == "PING" && (prefix == "NOPERM" || prefix == "MISCONF" || prefix == "BUSY")) return {};
  if (name != "AUTH") return refusal(name, text);

  // The server's words are left out, since those for an unknown command repeat its arguments.
  if (code_of(text) == RedisErrc::unavailable) {
    return {RedisErrc::unavailable, "redis AUTH: the server is busy or has too many clients"};
  }
  return {RedisErrc::denied, prefix == "WRONGPASS"
                                 ? "redis AUTH: wrong user or password, or the user is disabled"
                                 : "redis AUTH: the server takes no password from this client"};
}

/// Whether a stream has failed in a way that no later attempt will mend: for a bad address, or for
/// a refusal in TLS.
bool is_permanent(std::error_code code) noexcept {
  return code == std::errc::invalid_argument || code == Errc::malformed || code == Errc::misuse ||
         code == std::errc::protocol_error;
}

/// Null if the connection has failed.
Task<Reply*> exchange(Connection& connection, const Command& command) {
  bool sent = false;
  while (!connection.failure()) {
    sent = sent || connection.try_send(command.bytes());
    co_await connection.receive();
    if (Reply* reply = connection.next_reply()) co_return reply;
  }
  co_return nullptr;
}

Error failure_in_greeting(const Connection& connection) {
  // In TLS 1.3, it is the first read that learns of a refusal of our certificate.
  if (is_permanent(connection.read_failure().code())) return connection.read_failure();
  const Error& failure = connection.failure();
  // None of the caller's commands was sent, so nothing is in doubt.
  if (failure.code() == RedisErrc::lost) return {RedisErrc::unavailable, failure.message()};
  return failure;
}

Task<DialResult> open_and_greet(const Options& options) {
  const leat::redis::Dialer over_tcp([&] { return TcpStream::connect(options.address); });
  const leat::redis::Dialer& dialer = options.dial ? options.dial : over_tcp;
  Result<AnyStream> stream = co_await attempt(dialer(options.address));
  DialResult result;
  if (!stream) {
    result.failure = stream.failure();
    if (!is_permanent(stream.error())) {
      result.failure = {RedisErrc::unavailable, "redis: " + stream.message()};
    }
    co_return result;
  }

  auto connection = std::make_unique<Connection>(std::move(*stream), options);
  for (const Command& command : greeting(options)) {
    Reply* const reply = co_await exchange(*connection, command);
    result.failure = reply != nullptr ? judge_greeting(command.name(), *reply)
                                      : failure_in_greeting(*connection);
    if (result.failure) {
      if (reply == nullptr || reply->kind() != Reply::Kind::error) co_return result;
      result.overloaded = says_overloaded(reply->text());
      if (command.name() == "SELECT" && prefix_of(reply->text()) == "BUSY") break;
      co_return result;
    }
    if (reply->kind() == Reply::Kind::array) result.slots = std::move(*reply);
  }
  result.connection = std::move(connection);
  co_return result;
}

}  // namespace

Task<DialResult> dial(const Options& options) {
  auto outcome = co_await timeout(options.timeout, open_and_greet(options));
  if (!outcome.timed_out()) co_return std::move(outcome).value();
  DialResult result;
  result.failure = {RedisErrc::unavailable,
                    fmt::format("redis at {}: no connection within the timeout", options.address)};
  co_return result;
}

bool can_reach_others(const Options& options) noexcept {
  return !options.dial || options.dial.takes_address();
}

}  // namespace leat::detail::redis
