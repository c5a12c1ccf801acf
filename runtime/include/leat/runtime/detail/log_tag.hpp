#pragma once

#include <string>

#include <leat/runtime/task_local.hpp>

namespace leat::detail {

/// The word that begins each message which the running task logs, such as its request's id.
const TaskLocal<std::string>& log_tag() noexcept;

}  // namespace leat::detail
