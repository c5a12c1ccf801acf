#include <leat/runtime/detail/lanes.hpp>
#include <leat/runtime/detail/this_thread.hpp>

#include "sync/spin.hpp"

namespace leat::detail {

void let_next_run_grow(Duration pause) noexcept {
  if (this_thread.ready.empty()) spin_for(pause);
}

}  // namespace leat::detail
