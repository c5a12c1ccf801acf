#pragma once

#include <leat/http/response.hpp>

#include "text.hpp"

namespace leat::http::detail {

/// Tells caches that `response` depends on the request's header `name`.
inline void vary_by(Response& response, std::string_view name) {
  if (!field_has_item(response.headers().lines(), "Vary", name)) response.add_header("Vary", name);
}

}  // namespace leat::http::detail
