#pragma once

#include <memory>
#include <string>

#include <leat/runtime/task.hpp>

namespace leat::detail::postgres {
class Subscription;
}  // namespace leat::detail::postgres

namespace leat::postgres {

/// What NOTIFY or `pg_notify` has sent.
struct Notification {
  /// The channel that it was sent to.
  std::string channel;
  /// Empty if the sender gave none.
  std::string payload;
  /// The server's process that sent it.
  int sender = 0;
};

/// Receives the notifications of some channels, in order. `Client::listen` makes one. It has a
/// connection of its own, and may outlive the client. One task at a time may use it, on any loop.
class Listener {
 public:
  explicit Listener(std::unique_ptr<detail::postgres::Subscription> subscription) noexcept;
  Listener(Listener&&) noexcept;
  Listener& operator=(Listener&&) noexcept;
  ~Listener();

  /// Waits for the next notification. If the connection is lost, it waits for the server to come
  /// back, listens again, and then fails once with `Errc::lost`, since what was sent meanwhile is
  /// missing. The next call goes on as usual.
  /// Cancellation: a notification is delivered, or kept for the next call.
  Task<Notification> receive() [[clang::lifetimebound]];

 private:
  std::unique_ptr<detail::postgres::Subscription> subscription_;
};

}  // namespace leat::postgres
