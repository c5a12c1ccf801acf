#include "pace.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <utility>

namespace leat::http::detail {
namespace {

/// The bytes that the peer has yet to take, if `fd` is a socket.
std::optional<std::size_t> queued_in(int fd) noexcept {
  int size = 0;
  if (fd < 0 || ioctl(fd, SIOCOUTQ, &size) != 0) return std::nullopt;
  return static_cast<std::size_t>(size);
}

}  // namespace

void Pace::expire() noexcept {
  const auto before = std::exchange(queued_, queued_in(transport_.native_handle()));
  if (!queued_) {
    limit_.reset(transfer_time_ - transfer_time_ / first_look);
  } else if (!before || *queued_ + leat::detail::transfer_unit <= *before) {
    arm(leat::detail::Delay(transfer_time_).after(now()));
  } else {
    limit_.reset(Duration::zero());
  }
}

}  // namespace leat::http::detail
