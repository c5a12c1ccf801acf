#include "target.hpp"

#include <stdexcept>

#include <leat/runtime.hpp>

namespace fuzz {

std::string Dice::join(const std::vector<std::string>& words, std::size_t most) {
  std::string text;
  for (std::size_t left = below(most + 1); left > 0; --left) text += pick(words);
  return text;
}

std::string Target::seed(unsigned number) const {
  Dice dice(number + 1);
  return static_cast<char>(number) + generate(dice);
}

void Target::run(std::string_view input) const {
  if (input.empty()) return;
  Dice dice(static_cast<unsigned char>(input.front()));
  judge(input.substr(1), dice);
}

Targets all_targets() {
  Targets all;
  const auto add = [&](const Targets& more) { all.insert(all.end(), more.begin(), more.end()); };
  add(io_targets());
#ifdef HAS_HTTP
  add(http2_targets());
  add(http_client_targets());
  add(http_parser_targets());
  add(http_server_targets());
#endif
#ifdef HAS_POSTGRES
  add(postgres_targets());
#endif
#ifdef HAS_REDIS
  add(redis_targets());
#endif
#ifdef HAS_RPC
  add(rpc_targets());
#endif
#ifdef HAS_WEBSOCKET
  add(websocket_targets());
#endif
  return all;
}

void expect(bool holds, std::source_location where) {
  if (!holds)
    throw std::logic_error(fmt::format("{}:{} is false", where.file_name(), where.line()));
}

std::string converse(const std::function<leat::Task<>(leat::MemoryStream)>& serve,
                     std::string_view bytes, std::size_t capacity) {
  leat::log::set_level(leat::log::Level::off);
  std::string replies;
  leat::simulate([&]() -> leat::Task<> {
    auto ends = leat::stream_pair(capacity);
    const auto send = [&]() -> leat::Task<> {
      // The server may close first.
      std::ignore = co_await leat::attempt(ends.first.write(bytes));
      ends.first.shutdown_write();
    };
    const auto collect = [&]() -> leat::Task<> {
      std::string room(256, '\0');
      while (const std::size_t size = co_await ends.first.read(room)) replies.append(room, 0, size);
    };
    const leat::TimePoint start = leat::now();
    co_await leat::when_all(serve(std::move(ends.second)), send(), collect());
    expect(leat::now() == start);
  });
  return replies;
}

}  // namespace fuzz
