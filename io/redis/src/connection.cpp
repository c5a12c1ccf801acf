#include "connection.hpp"

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include <fmt/format.h>

namespace leat::detail::redis {

Connection::Connection(AnyStream stream, const Options& options)
    : options_(options), socket_(std::make_shared<Socket>(Socket{std::move(stream)})) {}

Task<> Connection::write_to(std::shared_ptr<Socket> socket, std::span<const char> bytes) {
  constexpr std::size_t slice_size = std::size_t{256} * 1024;
  // A server cannot answer a command before it has all of it. Only whole slices count, since the
  // kernel would go on taking small commands long after the server had died.
  while (socket->written && bytes.size() > slice_size) {
    socket->written = co_await attempt(socket->stream.write(bytes.first(slice_size)));
    bytes = bytes.subspan(slice_size);
    socket->silent_since = now();
  }
  if (socket->written) socket->written = co_await attempt(socket->stream.write(bytes));
}

bool Connection::try_send(std::string_view command, bool asking) {
  if (unanswered_.empty()) {
    socket_->silent_since = now();
    if (silence_.time() == TimePoint::max()) silence_.reset(options_.timeout);
  } else if (backlog_ + command.size() > options_.max_backlog ||
             std::max(command.size(), unanswered_.back()) > always_accepted) {
    return false;
  }
  // First, so that running out of memory cannot leave a command sent and not counted.
  unanswered_.reserve(unanswered_.size() + 2);
  if (asking) {
    const std::string both = std::string("*1\r\n$6\r\nASKING\r\n").append(command);
    if (!writer_.try_write(both)) return false;
    unanswered_.push(0U);
  } else if (!writer_.try_write(command)) {
    return false;
  }
  unanswered_.push(command.size());
  backlog_ += command.size();
  return true;
}

Task<> Connection::receive() {
  const Result<std::size_t> count = co_await attempt(socket_->stream.read(input_));
  if (!count) {
    read_failure_ = count.failure();
    lose(count.message());
  } else if (*count == 0) {
    lose("the server has closed the connection");
  } else {
    socket_->silent_since = now();
    parser_.feed(std::span(input_).first(*count));
  }
}

void Connection::check_silence() {
  silence_.reset(unanswered_.empty() ? TimePoint::max()
                                     : Delay(options_.timeout).after(socket_->silent_since));
  if (failure_ || !silence_.expired()) return;
  if (!socket_->written) return lose(socket_->written.message());
  lose(fmt::format("silent for {} s", std::chrono::duration<double>(options_.timeout).count()));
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

}  // namespace leat::detail::redis
