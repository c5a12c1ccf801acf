#pragma once

// Takes each command to the right server.
//
// With one server there is nothing to choose. A cluster shows itself when a connection is made, or
// by a redirection. From then on a command goes to the owner of its key's slot. The map of slots
// may be out of date at any time: a server that is alive says so with a redirection, and when one
// seems dead the others are asked.
//
// Invariant: `call` sends a command again only if it is known not to have been carried out.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <leat/runtime/detail/loop_tie.hpp>

#include "node.hpp"
#include "slot_map.hpp"

namespace leat::detail::redis {

struct SendOptions {
  /// As in `CallOptions`.
  bool keeps_reply = false;
  /// How many replicas must confirm the command before it has succeeded.
  std::size_t replicas = 0;
};

struct RetryingOptions {
  std::size_t replicas = 0;
  /// No other command shares the connection, and the reply may be one that the server cannot send.
  bool reply_may_be_too_large = false;
  /// Awaited before the command is sent again.
  std::function<Task<>()> before_retry{};
};

class Router {
 public:
  /// Fails with `Errc::misuse` for options that cannot work.
  explicit Router(Options options);

  /// A sibling has connections of its own, but shares what is known of a cluster. So it finds its
  /// way even if the server at `Options::address` has died before it first connects.
  struct Sibling {};
  Router(Sibling /*tag*/, const Router& other) : Router(other.options_, other.shared_) {}

  /// As `Client::call`, for a command that can share a connection.
  Task<Result<Reply>> call(Command command, SendOptions options = {});
  /// The same, but sends the command again after each failure that may pass. One that keeps losing
  /// its connection, and whose size may be the cause, fails with `Errc::too_large`.
  Task<Result<Reply>> call_with_retries(Command command, RetryingOptions options = {});

  /// Grows whenever a command succeeds on another connection than the last one did.
  [[nodiscard]] std::uint64_t changes_of_connection() const noexcept { return changes_; }
  /// Grows with each connection that is lost, or cannot be made.
  [[nodiscard]] std::uint64_t outages() const noexcept;
  [[nodiscard]] const Options& options() const noexcept { return options_; }

 private:
  using NodePtr = std::shared_ptr<Node>;

  /// Among siblings.
  struct Shared {
    bool is_cluster = false;
    SlotMap slots;
    LoopTie tie;
    std::size_t calls = 0;
  };

  Router(Options options, std::shared_ptr<Shared> shared);

  NodePtr node_at(const std::string& address);
  NodePtr node_for(const Command& command);
  void note_success(const NodePtr& node, const Call& call) noexcept;
  std::optional<Redirection> follow(const Node& node, Call& call);
  [[nodiscard]] Error failure_of(const Command& command, Call& call) const;
  Task<> refresh_slots(const Node& suspect);
  void learn_slots(const Node& sender, const Reply& ranges);

  Options options_;
  std::shared_ptr<Shared> shared_;

  std::map<std::string, NodePtr> nodes_;
  /// That of `Options::address`.
  NodePtr first_;
  /// One that was alive lately, for commands that any server can answer.
  NodePtr any_;
  /// The last that a command succeeded on.
  NodePtr last_used_;
  std::uint64_t last_connection_ = 0;
  std::uint64_t changes_ = 0;
  std::uint64_t outages_of_former_nodes_ = 0;

  Mutex refresh_turn_;
  TimePoint next_refresh_;
  std::size_t refreshes_ = 0;
  RetryLog retry_log_;
};

}  // namespace leat::detail::redis
