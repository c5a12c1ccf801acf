#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace leat::detail {

/// The length of the UTF-8 character that starts `text`, or 0 if none does (RFC 3629, section 4).
std::size_t character_length(std::string_view text);

/// Text from outside must not be able to start a line of its own, or to drive a terminal.
/// Bytes that are not UTF-8 are escaped too, since whoever reads the line may refuse them.
std::string escape_controls(std::string_view text);

}  // namespace leat::detail
