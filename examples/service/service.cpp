#include "service.hpp"

#include <charconv>
#include <stdexcept>
#include <string_view>
#include <utility>

#include <leat/io.hpp>

namespace example {
namespace {

std::uint32_t parse_key(const std::string& request) {
  std::string_view text = request;
  while (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
  while (text.ends_with(' ') || text.ends_with('\t')) text.remove_suffix(1);

  std::uint32_t key = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, key);
  if (error != std::errc() || stop != end) {
    throw std::invalid_argument("send a whole number from 0 to 4294967295");
  }
  return key;
}

/// Stands in for a database. One worker gets 50 records a second out of it.
leat::Task<Service::Record> look_up(std::uint32_t key) {
  co_await leat::sleep(Service::backend_latency);
  co_return Service::Record{.key = key, .value = std::uint64_t{key} * key};
}

std::string format_reply(Service::Record record) {
  return fmt::format("{} -> {}\n", record.key, record.value);
}

}  // namespace

// No stage is given a worker count: the supervisor finds them.
Service::Service()
    : parse({.name = "parse"}, parse_key),
      lookup({.name = "lookup"}, look_up),
      reply({.name = "reply"}, format_reply) {}

leat::Task<std::string> Service::answer(std::string request) {
  const auto key = co_await leat::attempt(parse.call(std::move(request)));
  if (!key) co_return fmt::format("error: {}\n", key.message());
  const Record record = co_await lookup.call(*key);
  co_return co_await reply.call(record);
}

leat::Task<> Service::attend(leat::TcpStream client) {
  leat::Reader in(client, {.max_line = 1024});
  while (true) {
    auto request = co_await leat::attempt(in.read_line());
    if (request.error() == leat::Errc::too_large) {
      co_await client.write("error: a request is at most 1024 bytes long\n");
      co_return;
    }
    if (!*request) co_return;
    // Written here and not by a stage, so that a client that does not read holds no worker.
    const std::string line = co_await answer(std::move(**request));
    co_await client.write(line);
  }
}

}  // namespace example
