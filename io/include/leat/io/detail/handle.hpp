#pragma once

#include <memory>

namespace leat::detail {

class Descriptor;

struct ReleaseDescriptor {
  void operator()(Descriptor* descriptor) const noexcept;
};

/// The one owner of a descriptor. Dropping it closes the descriptor, which is safe while operations
/// wait on it.
using Handle = std::unique_ptr<Descriptor, ReleaseDescriptor>;

}  // namespace leat::detail
