#pragma once

#include <cstddef>
#include <string>

namespace leat::websocket::detail {

/// Bytes from the kernel that nobody can predict. `size` is at most 256.
std::string random_bytes(std::size_t size);

}  // namespace leat::websocket::detail
