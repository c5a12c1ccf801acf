#include <fmt/format.h>

#include <leat/io/fd_watch.hpp>

#include "descriptor.hpp"

namespace leat {

// Whatever it really is, it is only ever polled.
FdWatch::FdWatch(int fd)
    : Resource(
          detail::Handle(new detail::Descriptor(detail::Descriptor::Kind::device, fd, nullptr))) {
  descriptor()->set_name(fmt::format("descriptor {}", fd));
  if (fd < 0) detail::fail(detail::system_code(EBADF), "watch " + descriptor()->target());
}

}  // namespace leat
