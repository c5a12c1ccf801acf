#include <cerrno>
#include <new>

#include <leat/runtime/blocking.hpp>

#include "io_driver.hpp"

namespace leat::detail {
namespace {

/// Runs one step of a request on the blocking pool. It is a fiber with no frames, since the pool
/// wakes a fiber, and the request's own must sleep on until the last step.
class PoolStep final : public Fiber, public Pooled {
 public:
  explicit PoolStep(Request& request)
      : request_(request), work_(leat::blocking(perform, std::ref(request))) {}

  /// False if the pool has refused the work.
  bool start() noexcept {
    Fiber* const caller = std::exchange(this_thread.fiber, this);
    const bool refused = work_.start();
    this_thread.fiber = caller;
    return !refused;
  }

 private:
  void run() noexcept override {}

  void end(Ending ending) noexcept override {
    request_.helper = nullptr;
    request_.complete(ending == Ending::finished ? work_.value() : -ECANCELED);
    delete this;
  }

  Request& request_;
  decltype(leat::blocking(perform, std::ref(request_))) work_;
};

}  // namespace

int perform_on_pool(Request& request) noexcept {
  try {
    auto step = std::make_unique<PoolStep>(request);
    if (!step->start()) return -ENOMEM;
    request.helper = step.release();
    return pending;
  } catch (const std::bad_alloc&) {
    return -ENOMEM;
  }
}

}  // namespace leat::detail
