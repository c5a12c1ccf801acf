#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <leat/redis.hpp>

#include "support/backend.hpp"

namespace redis = leat::redis;

namespace redis_test {

using leat::Task;
using support::mentions;
using Strings = std::vector<std::string>;

/// Starts a program that is in PATH, with its output discarded. Without it, the tests are skipped.
pid_t launch(Strings command);

/// A loopback port that stays reserved while nothing listens on it.
class Port {
 public:
  Port();
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  ~Port();

  std::string number;

 private:
  int socket_;
};

/// A redis-server on loopback, with a folder of its own.
class Server {
 public:
  explicit Server(Strings arguments = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  /// Does not wait for it to be ready: clients do that.
  void start(const Strings& more_arguments = {});
  void kill();
  void signal(int number) const;

  [[nodiscard]] redis::Options options() const { return {.address = "127.0.0.1:" + port_.number}; }
  [[nodiscard]] const std::string& port() const { return port_.number; }
  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }

 private:
  Strings arguments_;
  Port port_;
  std::filesystem::path folder_;
  pid_t process_ = 0;
};

/// The arguments of a server that loses nothing when it is killed.
Strings durable();

/// Polls until `condition` holds, and throws if that takes 20 s.
Task<> until(std::function<bool()> condition);

/// A server, and a client that plays everyone but the consumer under test. That reads the stream
/// "jobs" in the group "workers".
struct Broker {
  explicit Broker(Strings arguments = {}) : server(std::move(arguments)) {}

  /// Adds entries whose field n counts from `first`, and gives their IDs.
  Task<Strings> add(int count, int first = 0);
  /// Has a consumer take `count` entries, and never be heard of again.
  Task<> abandon(std::string name, int count);
  Task<std::int64_t> pending();
  Task<> until_none_pending();
  /// The fields of each dead letter, joined with spaces.
  Task<Strings> dead_letters();

  Server server;
  redis::Client client{server.options()};
  support::CapturedLog log;
};

/// Options for a consumer of `Broker`'s stream, which retries at once.
redis::ConsumerOptions member(std::string name);

/// Runs a consumer for as long as `script` takes, and then stops it gracefully.
Task<> run_beside(redis::Consumer& consumer, redis::Consumer::Handler handler,
                  std::function<Task<>()> script);

/// A handler that notes each entry's field n.
redis::Consumer::Handler note_in(Strings& seen);

}  // namespace redis_test
