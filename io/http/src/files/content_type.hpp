#pragma once

#include <string_view>

namespace leat::http::detail {

/// Goes by the extension, in any letter case.
std::string_view content_type_of(std::string_view path) noexcept;

}  // namespace leat::http::detail
