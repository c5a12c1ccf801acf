#include <leat/runtime/attempt.hpp>
#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/retry_options.hpp>
#include <leat/runtime/sleep.hpp>

#include "subscription.hpp"

namespace leat::detail::postgres {

Task<> Subscription::listen() {
  if (channels_.empty()) misuse("listen needs a channel");
  for (const std::string& channel : channels_) refuse_nul(channel, "a channel's name");
  Lease lease = co_await pool_->acquire();
  std::string script;
  for (const std::string& channel : channels_) {
    const std::unique_ptr<char, FreeMemory> quoted(
        PQescapeIdentifier(lease->raw(), channel.data(), channel.size()));
    if (!quoted) misuse("a channel's name is not valid text");
    script.append("listen ").append(quoted.get()).append(";");
  }
  co_await lease->run_script(script);
  lease_ = std::move(lease);
}

Task<> Subscription::listen_once_server_is_back() {
  constexpr RetryOptions pauses{.backoff = std::chrono::milliseconds(20),
                                .max_backoff = std::chrono::seconds(1)};
  for (std::size_t failures = 1;; ++failures) {
    const Result<> listening = co_await attempt(listen());
    if (listening) co_return;
    const std::error_code code = listening.error();
    if (code != PgErrc::lost && !is_overload(code)) listening.failure().raise();
    co_await sleep(retry_pause(pauses, failures));
  }
}

Task<leat::postgres::Notification> Subscription::receive() {
  if (std::exchange(receiving_, true)) misuse("two tasks receive from one listener");
  const OnExit done([this] { receiving_ = false; });
  while (lease_) {
    if (const std::unique_ptr<PGnotify, FreeMemory> next{PQnotifies(lease_->raw())}) {
      co_return {.channel = next->relname, .payload = next->extra, .sender = next->be_pid};
    }
    if (lease_->is_broken()) {
      cause_of_loss_ = lease_->cause_of_loss();
      lease_.give_back();
    } else if (const Result<> arrived = co_await attempt(lease_->wait()); !arrived) {
      // What had arrived before is still delivered.
      lease_->mark_broken();
    }
  }
  co_await listen_once_server_is_back();
  throw PgError(PgErrc::lost,
                "notifications may be missing, since the connection was lost: " + cause_of_loss_);
}

}  // namespace leat::detail::postgres

namespace leat::postgres {

Listener::Listener(std::unique_ptr<detail::postgres::Subscription> subscription) noexcept
    : subscription_(std::move(subscription)) {}
Listener::Listener(Listener&&) noexcept = default;
Listener& Listener::operator=(Listener&&) noexcept = default;
Listener::~Listener() = default;

Task<Notification> Listener::receive() {
  if (!subscription_)
    detail::fail(leat::Errc::closed, "use a postgres::Listener that was moved from");
  return subscription_->receive();
}

}  // namespace leat::postgres
