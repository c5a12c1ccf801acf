#pragma once

#include <string_view>

namespace leat::detail {

/// Calls `start(operation)` and, unless that finishes it, blocks the thread until it has finished.
void block_until_finished(std::string_view name, bool (*start)(void*), void* operation);

/// True inside a `blocking` function that has been cancelled.
bool blocking_is_cancelled() noexcept;

/// Runs an operation that waits in a `WaitList` from a plain thread. `name` is the public call.
/// Fails with `Errc::misuse` on a loop thread, and with `Errc::cancelled`, having had no effect,
/// inside a `blocking` function that has been cancelled.
template <class Op>
auto block_on(std::string_view name, Op operation) {
  block_until_finished(
      name, [](void* erased) { return static_cast<Op*>(erased)->start(); }, &operation);
  return operation.await_resume();
}

}  // namespace leat::detail
