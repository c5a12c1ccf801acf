#include "pipeline.hpp"

#include <chrono>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/log.hpp>
#include <leat/runtime/shield.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/timeout.hpp>

#include "dial.hpp"
#include "error.hpp"

namespace leat::detail::redis {

struct Pipeline::Call final : Operation<Call>, ListNode, Wait {
  Call(Pipeline& owner, const Command& given) noexcept : pipeline(owner), command(given) {}

  bool start() noexcept {
    waiter = &this_fiber();
    waiter->park(*this);
    pipeline.unsent_.push_back(*this);
    if (pipeline.connection_) {
      pipeline.send_unsent();
    } else {
      pipeline.wanted_.set();
    }
    return false;
  }

  void answer(Reply&& given) {
    if (given.kind() == Reply::Kind::error) return fail(refusal(command.name(), given.text()));
    reply = std::move(given);
    unlink();
    waiter->schedule();
  }

  void fail(Error cause) noexcept {
    failure = std::move(cause);
    unlink();
    waiter->schedule();
  }

  void cancel(Fiber& fiber) noexcept override {
    unlink();
    fiber.abort();
  }
  [[nodiscard]] std::string_view describe() const noexcept override { return "a reply from Redis"; }

  Pipeline& pipeline;
  const Command& command;
  /// Its place among the commands of the connection, from 1.
  std::uint64_t number = 0;
  /// Set once it has seen an attempt to connect fail.
  std::optional<TimePoint> gives_up;
  Fiber* waiter = nullptr;
  Reply reply;
  Error failure;
};

std::shared_ptr<Pipeline> Pipeline::make(Options options) {
  const auto shared = std::make_shared<Pipeline>(std::move(options));
  // What a dialer refers to may be destroyed next.
  return {shared.get(), [shared](Pipeline* pipeline) {
            pipeline->background_.stop_now(static_cast<bool>(pipeline->options_.dial));
          }};
}

Pipeline::Pipeline(Options options) : options_(std::move(options)) {
  // The address goes into messages, so one that may hold a password must not get that far.
  if (options_.address.find('@') != std::string::npos ||
      options_.address.find("://") != std::string::npos) {
    fail(Errc::misuse,
         "redis::Options: address is host:port and not a URL; user and password are options");
  }
  if (options_.timeout <= Duration::zero()) {
    fail(Errc::misuse, "redis::Options: timeout must be above zero");
  }
}

Task<Result<Reply>> Pipeline::call(Command command) {
  co_await Checkpoint();
  tie_.check(!sent_.empty() || !unsent_.empty(), "a leat::redis::Client");
  if (!command.can_share_connection()) {
    co_return Error(Errc::misuse, fmt::format("redis: the command '{}' cannot share a connection",
                                              command.name()));
  }
  if (!background_.runs_here()) co_await move_here();
  Call call(*this, command);
  co_await call;
  if (call.failure) co_return call.failure;
  co_return std::move(call.reply);
}

Task<Result<Reply>> Pipeline::persist(Command command) {
  // Past client-query-buffer-limit a server hangs up without a word, which looks like a crash until
  // it happens again and again.
  constexpr std::size_t most_losses = 5;
  const std::size_t size = command.bytes().size();
  std::size_t losses = 0;
  for (std::size_t failures = 1;; ++failures) {
    Result<Reply> reply = co_await call(command.copy());
    if (!is_transient(reply.error())) co_return reply;
    losses = reply.error() == RedisErrc::lost ? losses + 1 : 0;
    if (losses == most_losses && size > Connection::always_accepted) {
      co_return Error(Errc::too_large,
                      fmt::format("redis {} of {} bytes lost {} connections in a row, and may be "
                                  "past the server's client-query-buffer-limit ({})",
                                  command.name(), size, losses, reply.message()));
    }
    complain(reply.failure());
    co_await sleep(retry_pause(pauses, failures));
  }
}

void Pipeline::complain(const Error& failure) {
  if (now() < next_complaint_) return;
  next_complaint_ = now() + std::chrono::seconds(10);
  log::warning("{}; trying again", failure.message());
}

Task<> Pipeline::move_here() {
  // Another caller may have done this meanwhile.
  while (!background_.runs_here() && !background_.has_ended()) co_await background_.stop();
  if (background_.has_ended()) background_.start(run(), shared_from_this());
}

Task<> Pipeline::run() {
  while (true) {
    try {
      // Not in a destructor, where a cancellation would reset a connection that is whole.
      co_await finally(serve(), [this] { return hang_up(); });
    } catch (...) {
      const Error failure(std::current_exception());
      while (!sent_.empty()) sent_.front().fail(failure);
      while (!unsent_.empty()) unsent_.front().fail(failure);
    }
  }
}

/// The life of one connection.
Task<> Pipeline::serve() {
  while (!connection_) {
    if (unsent_.empty()) wanted_.reset();
    if (unsent_.empty()) co_await wanted_.wait();
    if (now() < next_attempt_) co_await sleep_until(next_attempt_);
    if (!unsent_.empty()) co_await connect();
  }
  send_unsent();
  while (!is_spent()) {
    co_await timeout(connection_->silence(), read_replies());
    connection_->check_silence();
  }
  fail_sent();
}

Task<> Pipeline::connect() {
  const TimePoint start = now();
  Result<std::unique_ptr<Connection>> made = co_await dial(options_);
  if (made) {
    connection_ = std::move(*made);
    ++connections_;
    failed_dials_ = 0;
    log::info("redis at {}: connected", options_.address);
    co_return;
  }

  ++outages_;
  next_attempt_ = now() + retry_pause(pauses, ++failed_dials_);
  const bool may_pass = is_transient(made.error());
  for (auto place = unsent_.begin(); place != unsent_.end();) {
    Call& call = *place;
    ++place;
    if (!call.gives_up) call.gives_up = Delay(options_.timeout).after(start);
    if (!may_pass || next_attempt_ >= *call.gives_up) call.fail(made.failure());
  }
  if (!unsent_.empty()) complain(made.failure());
}

Task<> Pipeline::read_replies() {
  while (!is_spent()) {
    co_await connection_->receive();
    deliver_replies();
    send_unsent();
  }
}

bool Pipeline::is_spent() const noexcept {
  return connection_->failure() || (demoted_ && connection_->answered() == connection_->sent());
}

void Pipeline::send_unsent() noexcept {
  // A busy connection to a replica would never fall idle, and so never be replaced.
  if (demoted_ || connection_->failure()) return;
  while (!unsent_.empty()) {
    Call& call = unsent_.front();
    try {
      if (!connection_->try_send(call.command.bytes())) return;
      call.number = connection_->sent();
      sent_.push_back(unsent_.pop_front());
    } catch (const std::bad_alloc&) {
      call.fail(Error(std::current_exception()));
    }
  }
}

bool Pipeline::is_next(std::uint64_t number) noexcept {
  return !sent_.empty() && sent_.front().number == number;
}

void Pipeline::deliver_replies() {
  while (Reply* const reply = connection_->next_reply()) {
    if (reply->kind() == Reply::Kind::error && prefix_of(reply->text()) == "READONLY") {
      demoted_ = true;
    }
    if (is_next(connection_->answered())) sent_.front().answer(std::move(*reply));
  }
}

void Pipeline::fail_sent() {
  Error failure = connection_->failure();
  if (!failure) return;
  // A bad reply is the fault of one command. The others have only lost their connection.
  if (is_next(connection_->answered() + 1)) sent_.front().fail(failure);
  if (failure.code() != RedisErrc::lost) {
    failure = {RedisErrc::lost, fmt::format("redis at {}: after another command's failure ({})",
                                            options_.address, failure.message())};
  }
  while (!sent_.empty()) sent_.front().fail(failure);
}

Task<> Pipeline::hang_up() {
  if (connection_) ++outages_;
  demoted_ = false;
  connection_.reset();
  co_return;
}

}  // namespace leat::detail::redis
