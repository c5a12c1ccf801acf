#pragma once

// Where tests stand in for an older kernel, a failing one, or a name server.
// They are changed only while no loop runs.

#include <chrono>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include <leat/io/address.hpp>
#include <leat/runtime/clock.hpp>

namespace leat::detail {

struct UringSettings {
  unsigned entries = 512;
  /// A power of two.
  unsigned most_buffers = 512;

  // Each is used only if the kernel has it. With none, the driver asks for no more than Linux 5.11.
  bool task_work_flags = true;
  bool registered_ring = true;
  bool buffer_ring = true;
  bool no_iowait = true;
  bool paths = true;

  /// Called before each `io_uring_enter`. It may lower `to_submit`, or return an `errno` with which
  /// the call is to fail.
  std::function<int(unsigned& to_submit)> before_enter{};
};

UringSettings& uring_settings() noexcept;

/// Used in place of `getaddrinfo` if it is set. It gives addresses whose ports do not matter.
using Resolver = std::function<Result<std::vector<Address>>(const std::string& host)>;

Resolver& resolver() noexcept;

/// How long the end of a stream may take, once nobody waits for it.
struct ClosingTimes {
  /// For the peer to take each 64 KiB.
  Duration for_each_unit = std::chrono::seconds(30);
  /// For it to take the finished writes of a stream that is not whole.
  Duration before_reset = std::chrono::seconds(2);
};

ClosingTimes& closing_times() noexcept;

}  // namespace leat::detail
