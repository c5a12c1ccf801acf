#pragma once

#include <leat/runtime/detail/compiler.hpp>

namespace leat {

/// What a standard stream of a child process is connected to.
enum class Stdio {
  null,     ///< `/dev/null`.
  inherit,  ///< The same stream of this process.
  pipe,     ///< A pipe, whose other end the `Process` has. Only for a `run` with a body.
  capture,  ///< Memory. Not for the input.
  output,   ///< Wherever the output goes, like `2>&1`. Only for the errors.
};

}  // namespace leat
