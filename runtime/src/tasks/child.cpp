#include <leat/runtime/detail/child.hpp>
#include <leat/runtime/detail/task_context.hpp>

#include "blocking/parker.hpp"

namespace leat::detail {

void Child::take_values_of_spawner() {
  // A plain thread is no task, so what it spawns has the values of the scope.
  if (this_thread.fiber == nullptr && Parker::current == nullptr) return;
  Bindings values = values_of(current_context());
  if (values != values_of(context())) own_context({std::move(values), owner_of(context())});
}

}  // namespace leat::detail
