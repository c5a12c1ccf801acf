#pragma once

#include <leat/runtime/detail/job.hpp>
#include <leat/runtime/detail/this_thread.hpp>

namespace leat::detail {

/// The one way to cancel work that runs on another loop.
///
/// Only the work's own loop may touch it, so the request goes there as a message. The work may end
/// while that is on its way. So the message comes back, and whoever would free the work, or the
/// message, waits for that as well.
class RemoteCancel : public Job {
 public:
  /// Has `deliver` called on `target`, and then `acknowledge` on `owner`. Call it at most once.
  void send(Home& target, Home& owner) noexcept {
    owner_ = &owner;
    target.post(*this);
  }

 protected:
  ~RemoteCancel() = default;

  /// Cancels the work, if it is still there.
  virtual void deliver() noexcept = 0;
  /// May destroy the message.
  virtual void acknowledge() noexcept = 0;

 private:
  void run() noexcept final {
    if (!delivered_) {
      delivered_ = true;
      deliver();
    }
    owner_ == this_thread.home ? acknowledge() : owner_->post(*this);
  }

  bool delivered_ = false;
  Home* owner_ = nullptr;
};

}  // namespace leat::detail
