#include "connection.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/sleep.hpp>
#include <leat/runtime/timeout.hpp>
#include <leat/runtime/when.hpp>

namespace leat::detail::redis {

Connection::Connection(AnyStream stream, const Options& options)
    : options_(options), stream_(std::move(stream)) {}

Task<> Connection::Outlet::write(std::span<const char> bytes) {
  constexpr std::size_t slice_size = std::size_t{256} * 1024;
  // A server cannot answer a command before it has all of it. Only whole slices count, since the
  // kernel would go on taking small commands long after the server had died.
  while (outcome && bytes.size() > slice_size) {
    outcome = co_await attempt(stream.write(bytes.first(slice_size)));
    bytes = bytes.subspan(slice_size);
    silent_since = now();
  }
  if (outcome) outcome = co_await attempt(stream.write(bytes));
}

bool Connection::try_send(std::string_view command) {
  if (unanswered_.empty()) {
    silent_since_ = now();
  } else if (backlog_ + command.size() > options_.max_backlog ||
             std::max(command.size(), unanswered_.front()) > always_accepted) {
    return false;
  }
  // First, so that running out of memory cannot leave a command sent and not counted.
  unanswered_.make_room();
  if (!writer_.try_write(command)) return false;
  unanswered_.push(command.size());
  backlog_ += command.size();
  return true;
}

Task<> Connection::receive() {
  const TimePoint since = silent_since_;
  const auto count =
      co_await timeout(Delay(options_.timeout).after(since), attempt(stream_.read(input_)));
  if (!count.timed_out()) {
    take(count.value());
  } else if (silent_since_ != since) {
    co_return;
  } else if (!outlet_.outcome) {
    lose(outlet_.outcome.message());
  } else {
    lose(fmt::format("silent for {} s", std::chrono::duration<double>(options_.timeout).count()));
  }
}

Task<bool> Connection::receive_ready() {
  const auto [count, yielded] = co_await when_any(attempt(stream_.read(input_)), yield());
  if (count) take(*count);
  co_return count.has_value();
}

void Connection::take(const Result<std::size_t>& count) {
  if (!count) {
    read_failure_ = count.failure();
    lose(count.message());
  } else if (*count == 0) {
    lose("the server has closed the connection");
  } else {
    silent_since_ = last_read_ = now();
    parser_.feed(std::span(input_).first(*count));
  }
}

void Connection::lose(std::string_view cause) {
  failure_ = {RedisErrc::lost, fmt::format("redis at {}: {}", options_.address, cause)};
}

Reply* Connection::next_reply() {
  if (failure_) return nullptr;
  Reply* const reply = parser_.next();
  if (reply == nullptr) {
    failure_ = parser_.failure();
    return nullptr;
  }
  if (unanswered_.empty()) {
    lose("the server has sent a reply to no command");
    return nullptr;
  }
  backlog_ -= unanswered_.front();
  unanswered_.pop();
  ++answered_;
  return reply;
}

bool Connection::unwatched() const noexcept {
  return now() - last_read_ > std::chrono::milliseconds(2);
}

}  // namespace leat::detail::redis
