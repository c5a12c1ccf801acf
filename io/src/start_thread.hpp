#pragma once

#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

#include <fmt/core.h>

#include <leat/runtime/error.hpp>

namespace leat::detail {

/// Fails with an error that names `purpose`, since the standard one does not even say "thread".
template <class Body>
std::jthread start_thread(std::string_view purpose, Body body) {
  try {
    return std::jthread(std::move(body));
  } catch (const std::system_error& error) {
    fail(error.code(), fmt::format("start a thread to {}", purpose));
  }
}

}  // namespace leat::detail
