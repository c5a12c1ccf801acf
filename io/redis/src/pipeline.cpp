#include "pipeline.hpp"

#include <exception>
#include <new>

#include <fmt/format.h>

#include <leat/runtime/log.hpp>
#include <leat/runtime/shield.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/timeout.hpp>

#include "command_table.hpp"
#include "dial.hpp"

namespace leat::detail::redis {

bool Call::start() noexcept {
  waiter_ = &this_fiber();
  waiter_->park(*this);
  pipeline_.submit(*this);
  return false;
}

void Pipeline::submit(Call& call) noexcept {
  unsent_.push_back(call);
  if (connection_) {
    send_unsent();
  } else {
    wanted_.set();
  }
}

Task<> Pipeline::run_here() {
  // Another caller may have done this meanwhile.
  while (!runs_here() && !background_.has_ended()) co_await background_.stop();
  if (background_.has_ended()) background_.start(run(), shared_from_this());
}

void Pipeline::close() noexcept {
  // What a dialer refers to may be destroyed next.
  background_.stop_now(static_cast<bool>(options_.dial));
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
    if (unsent_.empty()) {
      wanted_.reset();
      co_await wanted_.wait();
    } else if (now() < next_attempt_) {
      co_await sleep_until(next_attempt_);
    } else {
      co_await connect();
    }
  }
  while (!is_finished()) {
    co_await timeout(connection_->silence(), read_replies());
    connection_->check_silence();
  }
  fail_sent();
}

Task<> Pipeline::connect() {
  const TimePoint start = now();
  DialResult result = co_await dial(options_);
  const Error& failure = result.failure;
  if (failure) {
    ++outages_;
    next_attempt_ = now() + retry_pause(pauses, ++failed_dials_);
    for (auto place = unsent_.begin(); place != unsent_.end();) {
      Call& call = *place;
      ++place;
      call.met_overload_ |= result.overloaded;
      if (!call.gives_up_) call.gives_up_ = Delay(options_.timeout).after(start);
      // A connection that came with a failure is good only for ending a script.
      const bool waits = result.connection
                             ? ends_scripts(call.command_)
                             : call.options_.patient && is_transient(failure.code()) &&
                                   next_attempt_ < *call.gives_up_;
      if (!waits) call.fail(failure);
    }
    if (!result.connection) {
      if (!unsent_.empty()) retry_log_.warn(failure);
      co_return;
    }
  } else {
    failed_dials_ = 0;
    log::info("redis at {}: connected", options_.address);
  }

  connection_ = std::move(result.connection);
  ++connections_;
  slots_ = std::move(result.slots);
  send_unsent();
  retiring_ = static_cast<bool>(failure);
}

Task<> Pipeline::read_replies() {
  while (!is_finished()) {
    co_await connection_->receive();
    deliver_replies();
    send_unsent();
  }
}

Task<> Pipeline::hang_up() {
  if (connection_) ++outages_;
  retiring_ = false;
  connection_.reset();
  co_return;
}

void Pipeline::send_unsent() noexcept {
  if (retiring_ || connection_->failure()) return;
  while (!unsent_.empty()) {
    Call& call = unsent_.front();
    try {
      if (!connection_->try_send(call.command_.bytes(), call.options_.asking)) return;
      call.connection_ = connections_;
      call.number_ = connection_->sent();
      sent_.push_back(unsent_.pop_front());
    } catch (const std::bad_alloc&) {
      call.fail(Error(std::current_exception()));
    }
  }
}

void Pipeline::deliver_replies() {
  while (Reply* const reply = connection_->next_reply()) {
    const bool is_error = reply->kind() == Reply::Kind::error;
    // After a failover, the server's name leads to another one.
    if (is_error && says_replica(reply->text())) retiring_ = true;
    if (!is_next(connection_->answered())) continue;
    Call& call = sent_.front();
    if (is_error && says_overloaded(reply->text())) call.met_overload_ = true;
    call.reply_ = std::move(*reply);
    call.finish();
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

bool Pipeline::is_next(std::uint64_t number) noexcept {
  return !sent_.empty() && sent_.front().number_ == number;
}

bool Pipeline::is_finished() const noexcept {
  return connection_->failure() || (retiring_ && connection_->answered() == connection_->sent());
}

}  // namespace leat::detail::redis
