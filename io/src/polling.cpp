#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include <leat/io/detail/polling.hpp>

namespace leat::detail {

bool has_event(int fd, short events) noexcept {
  pollfd entry{fd, events, 0};
  return TEMP_FAILURE_RETRY(poll(&entry, 1, 0)) > 0;
}

}  // namespace leat::detail
