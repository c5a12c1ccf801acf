#pragma once

#include <cstddef>

#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/on_exit.hpp>

namespace leat::detail {

/// How much a peer must send or take within a protocol's `transfer_time`.
inline constexpr std::size_t transfer_unit = std::size_t{64} * 1024;

/// How long a peer has been waited for since it last finished a `transfer_unit`. Only the waits
/// count: the time that this end takes between them is not the peer's.
class TransferClock {
 public:
  /// Runs the clock for the lifetime of the result, so a wait that is cancelled counts too.
  auto run() noexcept {
    return OnExit([this, start = now()] { waited_ += now() - start; });
  }

  void count(std::size_t bytes) noexcept {
    progress_ += bytes;
    if (progress_ >= transfer_unit) *this = {};
  }

  [[nodiscard]] Duration left_of(Duration allowed) const noexcept { return allowed - waited_; }

 private:
  Duration waited_{};
  std::size_t progress_ = 0;
};

}  // namespace leat::detail
