#include <leat/runtime/channel.hpp>

namespace leat::detail {

const Error& channel_closed_error() {
  static const Error error(Errc::closed, "send to a channel");
  return error;
}

}  // namespace leat::detail
