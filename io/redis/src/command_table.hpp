#pragma once

// What the client knows of particular commands.

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include <leat/redis/detail/command.hpp>

namespace leat::detail::redis {

enum class CommandKind {
  plain,
  /// It would change the connection for its other users, or has other than one reply.
  unshareable,
  /// It takes data out of the server, so its reply may be the only copy.
  pop,
  /// The same, and it may wait for that data.
  blocking_pop,
  /// XREAD, which may wait for data, and leaves it in the server.
  blocking_read,
};

CommandKind kind_of(const Command& command) noexcept;

/// The word of a blocking command that says for how long it waits.
struct BlockTime {
  std::size_t index;
  bool in_milliseconds = false;
};

std::optional<BlockTime> block_time_of(std::span<const std::string_view> words) noexcept;

/// The word of XREAD or XREADGROUP at which its streams begin, or the number of words.
std::size_t index_of_streams(std::span<const std::string_view> words) noexcept;

/// Which server of a cluster a command is for.
struct Target {
  enum class Kind { owner_of_key, any_server, first_server, last_used };

  Kind kind;
  std::string_view key{};
};

/// A wrong guess at the key of an unknown command only costs a redirection.
Target target_of(const Command& command) noexcept;

/// Whether a server that is busy with a script takes it.
bool ends_scripts(const Command& command) noexcept;

}  // namespace leat::detail::redis
