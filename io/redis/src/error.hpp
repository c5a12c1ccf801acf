#pragma once

#include <chrono>
#include <string_view>
#include <system_error>

#include <leat/runtime/retry_options.hpp>

#include "names.hpp"

namespace leat::detail::redis {

/// The first word of an error reply, such as WRONGTYPE.
std::string_view prefix_of(std::string_view error_reply) noexcept;

RedisErrc code_of(std::string_view error_reply) noexcept;
/// Whether the server says that it is not, or no longer, a primary.
bool says_replica(std::string_view error_reply) noexcept;
/// Whether it says that it has no time, memory or connection to spare.
bool says_overloaded(std::string_view error_reply) noexcept;

/// The failure of a command whose reply was an error.
Error refusal(std::string_view command_name, std::string_view error_reply);

/// Whether the same command may succeed later.
bool is_transient(std::error_code code) noexcept;

/// Between attempts after such a failure. With their jitter, they grow from under 10 ms to 500 ms.
inline constexpr RetryOptions pauses{.backoff = std::chrono::milliseconds(6),
                                     .max_backoff = std::chrono::milliseconds(333)};

/// Logs the failures that are being waited out, at most one in ten seconds.
class RetryLog {
 public:
  void warn(const Error& failure);

 private:
  TimePoint next_ = TimePoint::min();
};

}  // namespace leat::detail::redis
