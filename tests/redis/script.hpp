#pragma once

#include <optional>

#include <fmt/ranges.h>

#include "fixture.hpp"

namespace redis_test {

/// Gives the words of the next command, joined with spaces. Throws at the end of the stream.
inline Task<std::string> read_command(leat::Reader& in) {
  const std::size_t count = std::stoul((co_await in.read_line()).value().substr(1));
  Strings words;
  while (words.size() < count) {
    co_await in.read_line();
    words.push_back((co_await in.read_line()).value());
  }
  co_return fmt::format("{}", fmt::join(words, " "));
}

/// The server's end of whichever connection is the latest.
class Script {
 public:
  explicit Script(redis::Options options = {}, std::size_t capacity = 65'536)
      : client(dialling_here(std::move(options), capacity)) {}

  Task<std::string> command() {
    while (!in_) co_await dialled_.wait();
    co_return co_await read_command(*in_);
  }

  /// Takes `size` bytes, with a pause after each read.
  Task<> take_slowly(std::size_t size, leat::Duration pause) {
    std::string room(65'536, '\0');
    while (size > 0) {
      size -= co_await stream_->read(room);
      co_await leat::sleep(pause);
    }
  }

  void hang_up() {
    in_.reset();
    stream_.reset();
  }

  Task<> say(std::string bytes) { co_await stream_->write(bytes); }

  /// Waits for a new connection, and answers its first command.
  Task<> greet(std::string reply = "+PONG\r\n") {
    co_await dialled_.wait();
    dialled_.reset();
    co_await command();
    co_await say(std::move(reply));
  }

  /// Makes a call on a new connection, and answers it with `bytes`.
  Task<leat::Result<redis::Reply>> answered_with(std::string bytes) {
    const auto serve = [&]() -> Task<> {
      co_await greet();
      co_await command();
      std::ignore = co_await leat::attempt(say(bytes));
      co_await support::forever();
    };
    auto [reply, served] = co_await leat::when_any(leat::attempt(client.call("GET", "k")), serve);
    co_return std::move(*reply);
  }

  redis::Client client;
  std::vector<leat::TimePoint> dials;
  bool refusing = false;
  support::CapturedLog log{leat::log::Level::debug};

 private:
  redis::Options dialling_here(redis::Options options, std::size_t capacity) {
    options.dial = [this, capacity]() -> Task<leat::MemoryStream> {
      dials.push_back(leat::now());
      if (refusing) throw std::system_error(std::make_error_code(std::errc::connection_refused));
      auto [ours, theirs] = leat::stream_pair(capacity);
      stream_ = std::move(ours);
      in_.emplace(*stream_);
      dialled_.set();
      co_return std::move(theirs);
    };
    return options;
  }

  std::optional<leat::MemoryStream> stream_;
  std::optional<leat::Reader> in_;
  leat::Event dialled_;
};

}  // namespace redis_test
