#pragma once

// Commands such as BLPOP, which wait in the server and then take an item out of it.
//
// Hanging up on one is not safe, since the item may be on its way. CLIENT UNBLOCK is, but only an
// administrator may send it. So a long wait is made of short ones, and a cancellation takes effect
// between two of them.

#include <cstddef>
#include <memory>
#include <vector>

#include "router.hpp"

namespace leat::detail::redis {

class BlockingPops {
 public:
  /// `shared` takes the commands that turn out not to block.
  explicit BlockingPops(Router& shared) noexcept : shared_(shared) {}

  /// Sends `command` on a connection that it has to itself.
  /// Cancellation: the item is delivered, or stays in the server.
  Task<Result<Reply>> call(Command command);

 private:
  static constexpr std::size_t most_spare = 16;

  std::unique_ptr<Router> take_router();

  Router& shared_;
  LoopTie tie_;
  std::size_t calls_ = 0;
  std::vector<std::unique_ptr<Router>> spare_;
};

}  // namespace leat::detail::redis
