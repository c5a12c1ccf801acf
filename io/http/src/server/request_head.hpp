#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "refusal.hpp"
#include "target.hpp"
#include "text.hpp"

namespace leat::http::detail {

/// What a codec has learnt from a request's headers. It borrows the codec's bytes.
struct RequestHead {
  /// If this is set no route may run, and any of the rest may be missing.
  Refusal refusal;

  std::string_view method;
  Target target;
  /// Valid header lines, each with its CRLF.
  std::string_view fields;
  /// Empty for a body of unknown length.
  std::optional<std::uint64_t> content_length = 0;
  /// Whether the request asks for another protocol, and the codec could hand the connection over.
  bool may_upgrade = false;

  /// Makes `host` the only Host header.
  void replace_host(std::string_view host) {
    auto lines = std::make_unique<std::string>();
    append_field(*lines, {"Host", host});
    for (std::string_view rest = fields; !rest.empty();) {
      const Header field = take_field(rest);
      if (!equal_ignoring_case(field.name, "Host")) append_field(*lines, field);
    }
    fields = *lines;
    rewritten_fields_ = std::move(lines);
  }

 private:
  std::unique_ptr<std::string> rewritten_fields_;
};

}  // namespace leat::http::detail
