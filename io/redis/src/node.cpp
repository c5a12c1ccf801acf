#include "node.hpp"

#include <chrono>

#include <fmt/format.h>

#include <leat/runtime/sleep.hpp>

namespace leat::detail::redis {

Task<Result<>> Node::await_replicas(const Call& call, std::size_t replicas) {
  constexpr std::chrono::milliseconds block(100);
  const std::uint64_t sent_too_early = waits_sent_;
  const auto is_confirmed = [&] {
    return latest_.number > sent_too_early && latest_.connection == call.connection() &&
           latest_.replicas >= replicas;
  };

  while (!is_confirmed()) {
    const Mutex::Guard turn = co_await wait_turn_.lock();
    if (is_confirmed()) break;
    if (!pipeline_->is_open(call.connection())) {
      co_return Error(RedisErrc::lost,
                      fmt::format("redis at {}: lost before its replicas confirmed", address()));
    }

    const Command wait = command("WAIT", replicas, block.count());
    const std::uint64_t number = ++waits_sent_;
    Call asking(*pipeline_, wait, {.patient = false});
    co_await asking;
    if (asking.failure()) co_return Error(RedisErrc::lost, asking.failure().message());

    Error shortfall;
    if (asking.succeeded()) {
      latest_ = {number, asking.connection(), static_cast<std::size_t>(asking.reply().integer())};
      if (latest_.replicas >= replicas) continue;
      shortfall = {RedisErrc::unavailable,
                   fmt::format("redis at {}: {} of {} replicas have confirmed a write", address(),
                               latest_.replicas, replicas)};
    } else {
      shortfall = refusal("WAIT", asking.reply().text());
      if (says_replica(asking.reply().text())) continue;
      if (!is_transient(shortfall.code())) co_return shortfall;
    }
    retry_log_.warn(shortfall);
    // This leaves the connection to other commands for a while.
    co_await sleep(block);
  }
  co_return {};
}

}  // namespace leat::detail::redis
