#include "fixture.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include <fmt/ranges.h>

namespace redis_test {

pid_t launch(Strings command) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t process = 0;
  const int error = posix_spawnp(&process, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) {
    fmt::print(stderr, "skipped: {} is not in PATH\n", command[0]);
    std::_Exit(77);
  }
  REQUIRE(error == 0);
  return process;
}

// With SO_REUSEADDR on both, the server can bind a port on which this socket does not listen.
Port::Port() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const int on = 1;
  setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof(address);
  REQUIRE(bind(socket_, reinterpret_cast<sockaddr*>(&address), size) == 0);
  getsockname(socket_, reinterpret_cast<sockaddr*>(&address), &size);
  number = std::to_string(ntohs(address.sin_port));
}

Port::~Port() {
  close(socket_);
}

Server::Server(Strings arguments) : arguments_(std::move(arguments)) {
  std::string folder = std::filesystem::temp_directory_path() / "leat-redis-XXXXXX";
  REQUIRE(mkdtemp(folder.data()) != nullptr);
  folder_ = folder;
  start();
}

Server::~Server() {
  kill();
  std::filesystem::remove_all(folder_);
}

void Server::start(const Strings& more_arguments) {
  Strings command{"redis-server",
                  "--bind",
                  "127.0.0.1",
                  "--port",
                  port_.number,
                  "--dir",
                  folder_,
                  "--save",
                  "",
                  "--hz",
                  "100",
                  "--repl-diskless-sync-delay",
                  "0"};
  command.insert(command.end(), arguments_.begin(), arguments_.end());
  command.insert(command.end(), more_arguments.begin(), more_arguments.end());
  process_ = launch(std::move(command));
}

void Server::kill() {
  if (process_ == 0) return;
  signal(SIGKILL);
  waitpid(std::exchange(process_, 0), nullptr, 0);
}

void Server::signal(int number) const {
  REQUIRE(process_ > 0);
  ::kill(process_, number);
}

Strings durable() {
  return {"--appendonly", "yes", "--appendfsync", "always"};
}

Task<> until(std::function<bool()> condition) {
  const leat::Deadline deadline(20s);
  while (!condition()) {
    if (deadline.expired()) throw std::runtime_error("waited in vain");
    co_await leat::sleep(1ms);
  }
}

Task<Strings> Broker::add(int count, int first) {
  redis::Producer jobs(client, "jobs");
  support::Ints numbers;
  for (int n = first; n < first + count; ++n) numbers.push_back(n);
  co_return co_await leat::when_all(numbers, [&](int n) { return jobs.add("n", n); });
}

Task<> Broker::abandon(std::string name, int count) {
  co_await client.call("XGROUP", "CREATE", "jobs", "workers", 0);
  co_await client.call("XREADGROUP", "GROUP", "workers", name, "COUNT", count, "STREAMS", "jobs",
                       ">");
}

Task<std::int64_t> Broker::pending() {
  const redis::Reply summary = co_await client.call("XPENDING", "jobs", "workers");
  co_return summary[0].integer();
}

Task<> Broker::until_none_pending() {
  const leat::Deadline deadline(20s);
  while (co_await pending() > 0) {
    if (deadline.expired()) throw std::runtime_error("entries are still pending");
    co_await leat::sleep(2ms);
  }
}

Task<Strings> Broker::dead_letters() {
  const redis::Reply entries = co_await client.call("XRANGE", "jobs:dead", "-", "+");
  Strings letters;
  for (const redis::Reply& entry : entries.items()) {
    Strings words;
    for (const redis::Reply& word : entry[1].items()) words.push_back(word.text());
    letters.push_back(fmt::format("{}", fmt::join(words, " ")));
  }
  co_return letters;
}

redis::ConsumerOptions member(std::string name) {
  return {.stream = "jobs",
          .group = "workers",
          .name = std::move(name),
          .reclaim_after = 400ms,
          .retry_delay = 1ms};
}

Task<> run_beside(redis::Consumer& consumer, redis::Consumer::Handler handler,
                  std::function<Task<>()> script) {
  const auto play = [&]() -> Task<> {
    co_await script();
    consumer.stop(20s);
  };
  co_await leat::when_all(consumer.run(std::move(handler)), play);
}

redis::Consumer::Handler note_in(Strings& seen) {
  return [&seen](const redis::Entry& entry) -> Task<> {
    seen.push_back(entry.at("n"));
    co_return;
  };
}

}  // namespace redis_test
