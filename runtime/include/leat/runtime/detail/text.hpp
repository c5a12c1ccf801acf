#pragma once

#include <string>
#include <string_view>

namespace leat::detail {

/// Text from outside must not be able to start a line of its own, or to drive a terminal.
std::string escape_controls(std::string_view text);

}  // namespace leat::detail
