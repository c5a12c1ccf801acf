#pragma once

#include "input.hpp"
#include "output.hpp"

namespace leat::http::detail::http1 {

/// A connection's stream, and what is on its way in and out.
struct Wire {
  Wire(AnyStream& given, Duration transfer_time) noexcept
      : stream(given), input(given), output(given, transfer_time) {}

  AnyStream& stream;
  Input input;
  Output output;
};

}  // namespace leat::http::detail::http1
