#pragma once

namespace leat {

/// Where the handlers of a stage or of a server run.
enum class RunsOn {
  loop,       ///< As tasks on one loop, so that they share data without locks.
  all_loops,  ///< As tasks on every loop of the runtime.
  threads,    ///< On threads of their own, for handlers that block. Only for stages.
};

}  // namespace leat
