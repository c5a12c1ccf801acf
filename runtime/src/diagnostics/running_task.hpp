#pragma once

#include <string>

namespace leat::detail {

class Loop;

/// Names the task that holds `loop`, from another thread and without the loop's help: its stage,
/// the place in the user's code after which it runs, and where it was spawned. Empty if the loop is
/// not standing still in a task, or if nothing can be read.
std::string name_running_task(const Loop& loop);

}  // namespace leat::detail
