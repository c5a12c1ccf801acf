#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <utility>
#include <vector>

#include <leat/runtime/detail/on_exit.hpp>
#include <leat/stages/detail/request.hpp>
#include <leat/stages/detail/tray.hpp>

namespace leat::detail {

/// What a worker takes from the queue in one go: one item, a batch, or a burst of quick ones.
/// An item is removed once the handler is done with it.
class Load {
 public:
  struct Claim {
    std::size_t index;
    CallRequest* call;
  };

  Load() = default;
  Load(const Load&) = delete;
  Load& operator=(const Load&) = delete;
  virtual ~Load() = default;

  [[nodiscard]] virtual std::size_t remaining() const noexcept = 0;

  /// Gives the remaining items to `on_drop`, and returns false if there is none. If that throws,
  /// the items after the one that it was given are still here.
  virtual bool drop() = 0;

  /// How many items were taken, and of those removed, how many did not succeed.
  std::size_t size = 0;
  std::size_t failed = 0;
  std::size_t interrupted = 0;
  /// Those that came by `call`, in order.
  std::vector<Claim> calls;
  /// When the sampled ones entered the queue.
  std::vector<TimePoint> stamps;
  /// The keys that it holds, in a stage that has keys.
  std::vector<void*> lanes;
  /// Whether a coroutine handler may go straight on to another item: see `Port::easy_takes`.
  bool may_continue = false;
};

/// The user's callbacks that see items.
template <class In>
struct Hooks {
  std::function<void(std::exception_ptr)> on_error;
  std::function<void(std::exception_ptr, In&)> on_item_error;
  std::function<void(In&&)> on_drop;
};

template <class In>
class LoadOf final : public Load {
 public:
  /// It has room for one item from the start, so that a stage can be emptied with no more memory.
  explicit LoadOf(const Hooks<In>& hooks) : hooks_(hooks) { items.reserve(1); }

  [[nodiscard]] std::size_t remaining() const noexcept override { return items.size(); }

  bool drop() override {
    while (!items.empty()) {
      const OnExit consumed([this] { items.pop(); });
      if (hooks_.on_drop) hooks_.on_drop(std::move(items.front()));
    }
    return static_cast<bool>(hooks_.on_drop);
  }

  Tray<In> items;

 private:
  const Hooks<In>& hooks_;
};

}  // namespace leat::detail
