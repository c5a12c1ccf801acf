#pragma once

#include <atomic>
#include <cstddef>

namespace leat::detail {

/// How many of the process's descriptors are connections that a listener has accepted. Stages leave
/// those out when they judge how many their handlers open. It orders nothing, so relaxed is enough.
[[gnu::visibility("default")]] inline constinit std::atomic<std::size_t> accepted_connections{0};

}  // namespace leat::detail
