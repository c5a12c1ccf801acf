#pragma once

#include <ctime>
#include <optional>
#include <string>
#include <string_view>

namespace leat::http::detail {

/// As in "Sun, 06 Nov 1994 08:49:37 GMT".
std::string format_date(std::time_t time);

/// The same for now. It is formatted once a second, and lasts until this thread's next call.
std::string_view current_date();

/// Takes that form, and the two older ones that HTTP allows.
std::optional<std::time_t> parse_date(std::string_view text);

}  // namespace leat::http::detail
