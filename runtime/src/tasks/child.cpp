#include <utility>

#include <leat/runtime/detail/child.hpp>

namespace leat::detail {

void Child::leave_group(Ending ending, Error error) noexcept {
  if (ending == Ending::unwound) {
    group()->remove_cancelled(*this);
  } else if (error) {
    group()->remove_failed(*this, std::move(error));
  } else {
    group()->remove_finished(*this);
  }
}

}  // namespace leat::detail
