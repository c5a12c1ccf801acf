#pragma once

#include <leat/runtime/detail/fiber.hpp>
#include <leat/runtime/detail/frame_pool.hpp>

namespace leat::detail {

class Worker;

/// Tells a worker's stage when its handler really waits for something. One that has only been sent
/// to the back of the run queue does not, and more workers would not make it any quicker.
/// It lives as long as the handler runs, on the worker's loop.
class Lookout {
 public:
  Lookout() = default;
  Lookout(const Lookout&) = delete;
  Lookout& operator=(const Lookout&) = delete;

  ~Lookout() {
    if (round_ != nullptr) round_->owner = nullptr;
  }

  /// The handler, which `fiber` runs, has suspended for the first time.
  void begin(Worker& worker, Fiber& fiber) noexcept;

 private:
  /// Follows the handler through the run queue, with a look after each of its turns. A job cannot
  /// be taken out of that queue, so this one frees itself.
  struct Round final : Job, Pooled {
    Round(Lookout& lookout, Worker& watched, Fiber& handler) noexcept
        : owner(&lookout), worker(watched), fiber(handler) {}
    void run() noexcept override;

    /// Null once the handler has ended.
    Lookout* owner;
    Worker& worker;
    Fiber& fiber;
    int turns = 0;
  };

  Round* round_ = nullptr;
};

}  // namespace leat::detail
