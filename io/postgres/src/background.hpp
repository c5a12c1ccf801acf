#pragma once

// Some of libpq's calls block whatever mode it is in: connecting looks names up, reads files and
// hashes passwords, and cancelling waits for the server. And a destructor cannot await. So such
// work runs on detached threads, which touch nothing but what they share the ownership of.

#include <functional>

#include <leat/runtime/clock.hpp>

namespace leat::detail::postgres {

/// Runs `work`, which must not throw, on a new thread. `exit` gives such threads a second to end.
void run_in_background(std::function<void()> work);

/// Blocks until `fd` has one of `poll`'s `events`. False if `deadline` comes first.
bool block_until_ready(int fd, short events, TimePoint deadline) noexcept;

}  // namespace leat::detail::postgres
