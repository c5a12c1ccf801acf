#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <leat/redis/detail/command.hpp>
#include <leat/runtime/detail/operation.hpp>

#include "names.hpp"

namespace leat::detail::redis {

class Pipeline;

struct CallOptions {
  /// Sends ASKING first, for a key whose slot is moving to this server.
  bool asking = false;
  /// Once the command has been sent, a cancellation waits for its reply.
  bool keeps_reply = false;
  /// Waits up to `Options::timeout` for a connection, and not for just one attempt.
  bool patient = true;
};

/// One command's way to one server and back. Awaiting it never throws. The pipeline must be running
/// on this loop. Cancellation: the command is sent whole or not at all.
class [[nodiscard("write co_await")]] Call final : public Operation<Call>, public ListNode, Wait {
 public:
  Call(Pipeline& pipeline, const Command& command, CallOptions options) noexcept
      : pipeline_(pipeline), command_(command), options_(options) {}

  bool start() noexcept;

  /// Why there is no reply. With `RedisErrc::unavailable`, the command was not sent.
  [[nodiscard]] const Error& failure() const noexcept { return failure_; }
  /// It may be an error.
  Reply& reply() noexcept { return reply_; }
  [[nodiscard]] bool succeeded() const noexcept {
    return !failure_ && reply_.kind() != Reply::Kind::error;
  }
  /// Which of the pipeline's connections it was sent on, counted from 1.
  [[nodiscard]] std::uint64_t connection() const noexcept { return connection_; }
  /// Whether the server has said that it is overloaded, in the reply or by refusing a connection.
  [[nodiscard]] bool met_overload() const noexcept { return met_overload_; }

 private:
  friend Pipeline;

  void finish() noexcept {
    unlink();
    waiter_->schedule();
  }
  void fail(Error cause) noexcept {
    failure_ = std::move(cause);
    finish();
  }

  void cancel(Fiber& fiber) noexcept override {
    if (options_.keeps_reply && connection_ != 0) return;
    unlink();
    fiber.abort();
  }
  [[nodiscard]] std::string_view describe() const noexcept override { return "a reply from Redis"; }

  Pipeline& pipeline_;
  const Command& command_;
  CallOptions options_;
  bool met_overload_ = false;
  Fiber* waiter_ = nullptr;
  std::uint64_t connection_ = 0;
  /// Its place among the commands of the connection, from 1.
  std::uint64_t number_ = 0;
  /// Set once it has seen an attempt to connect fail.
  std::optional<TimePoint> gives_up_;
  Reply reply_;
  Error failure_;
};

}  // namespace leat::detail::redis
