#include "random.hpp"

#include <unistd.h>

#include <cerrno>

#include <leat/runtime/error.hpp>

namespace leat::websocket::detail {

std::string random_bytes(std::size_t size) {
  std::string bytes(size, '\0');
  if (getentropy(bytes.data(), size) != 0) {
    leat::detail::fail({errno, std::system_category()}, "get random bytes for a WebSocket");
  }
  return bytes;
}

}  // namespace leat::websocket::detail
