#include "pipeline.hpp"

#include <chrono>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/log.hpp>
#include <leat/runtime/sleep.hpp>

#include "dial.hpp"
#include "error.hpp"

namespace leat::detail::redis {

struct Pipeline::Call final : ListNode, Wait {
  /// Waits until the call is done, or is asked to drive.
  struct Pause : Operation<Pause> {
    explicit Pause(Call& paused) noexcept : call(paused) {}
    bool start() noexcept {
      call.waiter = &this_fiber();
      call.waiter->park(call);
      return false;
    }
    Call& call;
  };

  Call(Pipeline& owner, const Command& given) noexcept : pipeline(owner), command(given) {
    pipeline.unsent_.push_back(*this);
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  ~Call() {
    if (linked()) unlink();
    if (pipeline.driver_ == this) {
      pipeline.driver_ = nullptr;
      pipeline.reading_ = false;
    }
    pipeline.find_driver();
  }

  [[nodiscard]] bool done() const noexcept { return !linked(); }

  void answer(Reply&& given) {
    if (given.kind() == Reply::Kind::error) return fail(refusal(command.name(), given.text()));
    reply = std::move(given);
    unlink();
    wake();
  }

  void fail(Error cause) noexcept {
    failure = std::move(cause);
    unlink();
    wake();
  }

  void wake() noexcept {
    if (waiter != nullptr) std::exchange(waiter, nullptr)->schedule();
  }

  void cancel(Fiber& fiber) noexcept override {
    waiter = nullptr;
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
  tie_.check(driver_ != nullptr || !sent_.empty() || !unsent_.empty(), "a leat::redis::Client");
  if (!command.can_share_connection()) {
    co_return Error(Errc::misuse, fmt::format("redis: the command '{}' cannot share a connection",
                                              command.name()));
  }
  Call call(*this, command);
  if (reading_) send_unsent();
  while (!call.done()) {
    if (driver_ == nullptr) {
      co_await drive(call);
    } else {
      co_await Call::Pause(call);
    }
  }
  if (call.failure) co_return call.failure;
  co_return std::move(call.reply);
}

Task<Result<Reply>> Pipeline::persist(Command command) {
  // Past client-query-buffer-limit a server hangs up without a word, which looks like a crash until
  // it happens again and again.
  constexpr std::size_t most_losses = 5;
  const std::size_t size = command.bytes().size();
  std::size_t losses = 0;
  Backoff backoff;
  while (true) {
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
    co_await sleep(backoff.next());
  }
}

void Pipeline::complain(const Error& failure) {
  if (now() < next_complaint_) return;
  next_complaint_ = now() + std::chrono::seconds(10);
  log::warning("{}; trying again", failure.message());
}

Task<> Pipeline::drive(Call& call) {
  driver_ = &call;
  if (connection_ && connection_->unwatched()) co_await catch_up();
  if (demoted_ && connection_->answered() == connection_->sent()) drop_connection();
  while (!call.done()) {
    if (!connection_) {
      co_await connect();
      continue;
    }
    reading_ = true;
    send_unsent();
    co_await connection_->receive();
    deliver_replies();
  }
}

// A server that went away while nobody was reading must not cost the next command its life.
Task<> Pipeline::catch_up() {
  while (connection_) {
    const bool received = co_await connection_->receive_ready();
    if (!received) break;
    deliver_replies();
  }
}

Task<> Pipeline::connect() {
  if (now() < next_attempt_) co_await sleep_until(next_attempt_);
  const TimePoint start = now();
  Result<std::unique_ptr<Connection>> made = co_await dial(options_);
  if (made) {
    connection_ = std::move(*made);
    ++connections_;
    backoff_.reset();
    log::info("redis at {}: connected", options_.address);
    co_return;
  }

  ++outages_;
  next_attempt_ = now() + backoff_.next();
  const bool may_pass = is_transient(made.error());
  for (auto place = unsent_.begin(); place != unsent_.end();) {
    Call& call = *place;
    ++place;
    if (!call.gives_up) call.gives_up = Delay(options_.timeout).after(start);
    if (!may_pass || next_attempt_ >= *call.gives_up) call.fail(made.failure());
  }
  if (!unsent_.empty()) complain(made.failure());
}

void Pipeline::send_unsent() {
  while (!unsent_.empty() && connection_->try_send(unsent_.front().command.bytes())) {
    Call& call = unsent_.pop_front();
    call.number = connection_->sent();
    sent_.push_back(call);
  }
}

void Pipeline::deliver_replies() {
  const auto is_next = [this](std::uint64_t number) {
    return !sent_.empty() && sent_.front().number == number;
  };
  while (Reply* const reply = connection_->next_reply()) {
    if (reply->kind() == Reply::Kind::error && prefix_of(reply->text()) == "READONLY") {
      demoted_ = true;
    }
    if (is_next(connection_->answered())) sent_.front().answer(std::move(*reply));
  }

  Error failure = connection_->failure();
  if (!failure) return;
  // A bad reply is the fault of one command. The others have only lost their connection.
  if (is_next(connection_->answered() + 1)) sent_.front().fail(failure);
  if (failure.code() != RedisErrc::lost) {
    failure = {RedisErrc::lost, fmt::format("redis at {}: after another command's failure ({})",
                                            options_.address, failure.message())};
  }
  while (!sent_.empty()) sent_.front().fail(failure);
  drop_connection();
}

void Pipeline::drop_connection() {
  ++outages_;
  reading_ = demoted_ = false;
  connection_.reset();
}

// The newest call is likely to stay the longest.
void Pipeline::find_driver() noexcept {
  if (driver_ != nullptr) return;
  List<Call>& calls = unsent_.empty() ? sent_ : unsent_;
  if (!calls.empty()) calls.back().wake();
}

}  // namespace leat::detail::redis
