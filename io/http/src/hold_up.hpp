#pragma once

#include <chrono>

#include <leat/runtime/deadline.hpp>

namespace leat::http::detail {

/// How late a busy loop may notice that a limit has passed.
inline constexpr Duration usual_delay = std::chrono::milliseconds(50);

/// Whether this process was held up past `limit`, as by SIGSTOP. The peer is not to blame for that.
inline bool was_held_up(const Deadline& limit) noexcept {
  return now() - usual_delay > limit.time();
}

}  // namespace leat::http::detail
