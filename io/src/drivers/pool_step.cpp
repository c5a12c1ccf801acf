#include <poll.h>

#include <atomic>
#include <cerrno>
#include <new>

#include <leat/io/detail/polling.hpp>
#include <leat/runtime/blocking.hpp>

#include "descriptor.hpp"
#include "io_driver.hpp"

namespace leat::detail {
namespace {

/// A step that is performed once, by whichever thread asks for its result first.
class SharedStep {
 public:
  explicit SharedStep(Request& request) noexcept : request_(request) {}

  int operator()() noexcept {
    if (!claimed_.exchange(true)) {
      result_ = perform(request_);
      result_.notify_one();
    }
    result_.wait(pending);
    return result_;
  }

 private:
  Request& request_;
  std::atomic<bool> claimed_{false};
  std::atomic<int> result_{pending};
};

/// Runs one step of a request on the blocking pool. It is a fiber with no frames, since the pool
/// wakes a fiber, and the request's own must sleep on until the last step.
class PoolStep final : public Fiber, public Pooled {
 public:
  explicit PoolStep(Request& request)
      : request_(request), step_(request), work_(leat::blocking(std::ref(step_))) {}

  /// False if the pool has refused the work.
  bool start() noexcept {
    Fiber* const caller = std::exchange(this_thread.fiber, this);
    const bool refused = work_.start();
    this_thread.fiber = caller;
    if (refused) request_.explain(work_.error());
    return !refused;
  }

  /// Reports the step now. This lives on, without its request, until the pool has let go of it.
  void take_back() noexcept {
    IoDriver::here()->stragglers.push_back(orphan_);
    report(step_());
    cancel();
  }

 private:
  struct Orphan final : Straggler {
    void wind_down() noexcept override {}
  };

  void run() noexcept override {}

  void end(Ending ending) noexcept override {
    if (orphan_.linked()) {
      orphan_.unlink();
    } else {
      report(ending == Ending::finished ? work_.value() : -ECANCELED);
    }
    delete this;
  }

  void report(int result) noexcept {
    request_.pool_step = nullptr;
    // Room may have come since the step found none, and epoll has then spent its edge on nobody.
    request_.complete(result == -EAGAIN && may_have_room() ? -EINTR : result);
  }

  [[nodiscard]] bool may_have_room() const noexcept {
    return request_.writes() && has_event(request_.descriptor->fd, POLLOUT);
  }

  Request& request_;
  SharedStep step_;
  decltype(leat::blocking(std::ref(step_))) work_;
  Orphan orphan_;
};

}  // namespace

int perform_on_pool(Request& request) noexcept {
  try {
    auto step = std::make_unique<PoolStep>(request);
    if (!step->start()) return -ENOMEM;
    request.pool_step = step.release();
    return pending;
  } catch (const std::bad_alloc&) {
    return -ENOMEM;
  }
}

void take_back_from_pool(Request& request) noexcept {
  static_cast<PoolStep*>(request.pool_step)->take_back();
}

}  // namespace leat::detail
