#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <leat/http/response.hpp>

#include "text.hpp"

namespace leat::http::detail {

inline constexpr std::string_view default_content_type = "text/plain; charset=utf-8";

/// What any version of HTTP sends of a response, beside its own headers and a Date.
struct Reply {
  Reply(std::string_view method, const Response& response) noexcept
      : length(response.content().length()) {
    const int status = response.status();
    if (status != 200) [[unlikely]] {
      describes_body = status > 200 && status != 204 && status != 304;
      // A 205 has no body either, but says so.
      sends_body = describes_body && status != 205;
      if (status == 205) length = 0;
    }
    if (method == "HEAD") sends_body = false;
    const Headers& headers = response.headers();
    needs_default_type =
        describes_body && length != 0U && (headers.empty() || !headers.contains("Content-Type"));
  }

  /// Whether the headers describe a body, and whether one follows them.
  bool describes_body = true;
  bool sends_body = true;
  bool needs_default_type;
  std::optional<std::uint64_t> length;
};

/// Takes from a client's response what concerned the connection that it came over.
void make_fit_to_forward(Response& response, std::string_view method);

}  // namespace leat::http::detail
