#pragma once

#include <sys/types.h>

#include <array>
#include <memory>

#include <leat/io/detail/command_spec.hpp>

#include "descriptor.hpp"

namespace leat::detail {

/// What become a child's descriptors 0, 1 and 2. Each is above 2, so that putting one in its place
/// overwrites no other.
using ChildStreams = std::array<std::shared_ptr<OpenFile>, 3>;

enum class ProcessGroup : bool { ours, its_own };

/// Starts the program of `spec`. It blocks until the kernel has loaded that, which may need a disk.
pid_t spawn_process(const CommandSpec& spec, const ChildStreams& streams, ProcessGroup group);

}  // namespace leat::detail
