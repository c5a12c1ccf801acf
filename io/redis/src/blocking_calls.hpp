#pragma once

// Commands that wait in the server, such as BLPOP and XREAD.
//
// Hanging up on one is not safe, since an item that it has taken may be on its way. CLIENT UNBLOCK
// is, but only an administrator may send it. So a long wait is made of short ones, and a
// cancellation takes effect between two of them.

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "command_table.hpp"
#include "router.hpp"

namespace leat::detail::redis {

class BlockingCalls {
 public:
  /// `shared` takes the commands that turn out not to block.
  explicit BlockingCalls(Router& shared) noexcept : shared_(shared) {}

  /// Sends `command` on a connection that it has to itself.
  /// Cancellation: the item is delivered, or stays in the server.
  Task<Result<Reply>> call(Command command, CommandKind kind);

 private:
  static constexpr std::size_t most_spare = 16;

  Task<Result<Command>> with_last_ids(std::vector<std::string_view> words);
  std::unique_ptr<Router> take_router();

  Router& shared_;
  LoopTie tie_;
  std::size_t calls_ = 0;
  std::vector<std::unique_ptr<Router>> spare_;
};

}  // namespace leat::detail::redis
