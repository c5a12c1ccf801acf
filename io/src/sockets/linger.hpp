#pragma once

#include <memory>

#include <leat/runtime/task.hpp>

#include "descriptor.hpp"

namespace leat::detail {

/// Discards a socket's input until the peer ends it, has been silent for 2 s, or has gone on for
/// 30 s. Closing with input unread, or with more to come, would reset the connection, and so
/// destroy what the peer has not been sent yet.
Task<> linger(const std::shared_ptr<OpenFile>& file);

}  // namespace leat::detail
