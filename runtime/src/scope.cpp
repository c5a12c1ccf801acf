#include <leat/runtime/scope.hpp>

#include "loop.hpp"

namespace leat {
namespace {

/// Reaches the scope's loop before the scope can end: whatever keeps the scope open reports to the
/// same inbox, later.
class CancelRequest final : public detail::Job {
 public:
  explicit CancelRequest(detail::Group& group) noexcept : group_(group) {}

  void run() noexcept override {
    group_.cancel_members();
    delete this;
  }

 private:
  detail::Group& group_;
};

}  // namespace

void Scope::cancel() {
  if (is_here()) {
    group_.cancel_members();
  } else {
    home_.post(*new CancelRequest(group_));
  }
}

detail::Home& Scope::nearest_loop() const noexcept {
  detail::Loop* caller = detail::Loop::here();
  const bool same_runtime =
      caller != nullptr && &caller->cluster == &static_cast<detail::Loop&>(home_).cluster;
  return same_runtime ? *caller : home_;
}

}  // namespace leat
