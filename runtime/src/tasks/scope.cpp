#include <leat/runtime/scope.hpp>

#include "loop/loop.hpp"

namespace leat {
namespace {

/// Carries `Scope::cancel` to the scope's loop.
class CancelRequest final : public detail::Job {
 public:
  explicit CancelRequest(detail::Group& group) noexcept : group_(group) { group.expect_message(); }

  void run() noexcept override {
    group_.cancel_members();
    group_.message_arrived();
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
