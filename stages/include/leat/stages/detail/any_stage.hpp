#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <leat/runtime/detail/lock.hpp>
#include <leat/stages/detail/fifo_queue.hpp>
#include <leat/stages/detail/weight.hpp>
#include <leat/stages/detail/worker.hpp>
#include <leat/stages/stats.hpp>

namespace leat::detail {

class AnyStage;

/// What a stage's logic knows of its handler.
struct HandlerInfo {
  std::function<std::unique_ptr<Worker>(AnyStage&)> make_worker;
  bool is_coroutine = false;
  bool has_factory = false;
  bool factory_is_coroutine = false;
  /// Whether an item is still whole after the handler has thrown.
  bool keeps_items = false;
  bool can_copy_items = false;
  bool is_generator = false;
  bool has_outputs = false;
  bool batched = false;
  /// Empty if the stage is not batched, or only its factory knows how.
  std::optional<BatchOptions> batching{};
  std::size_t item_size = 0;
  /// What an item weighs, unless the stage is told otherwise.
  std::size_t (*weigh)(const void*) = nullptr;
  bool weights_vary = false;
  /// The weight of every output, or 0 if that varies.
  std::size_t output_size = 0;
};

/// A stage without its types: the way from the templates to `StageCore`, which is compiled once.
///
/// Most pushes and takes change nothing but the queue: no worker needs waking, no clog begins and
/// no sample is due. So after each change the core says how many such may follow, and the *fast
/// path* does those inline.
class AnyStage {
 public:
  enum class Offer { accepted, full, refused };

  /// `fifo` is the stage's `FifoQueue`. Fails with `Errc::misuse` if the options make no sense.
  AnyStage(StageOptions options, Queue& fifo, HandlerInfo handler);
  AnyStage(const AnyStage&) = delete;
  AnyStage& operator=(const AnyStage&) = delete;
  ~AnyStage();

  /// False, with the item untouched, if the push needs the core.
  template <class In>
  [[gnu::always_inline]] bool push_fast(In& item) {
    if (const OwnerGuard guard(lock_); guard.held()) [[likely]] {
      return push_if_allowed(item);
    }
    return push_fast_shared(item);
  }

  /// Moves in as many of `items` as do not need the core.
  template <class In>
  void push_all_fast(ItemBuffer<In>& items) {
    const Guard guard(lock_);
    [[maybe_unused]] const std::size_t count = std::min(fast_pushes_, items.size());
    if constexpr (varies_in_weight<In>) {
      for (; fast_pushes_ > 0 && !items.empty() && push_if_it_fits(items.front()); --fast_pushes_) {
        items.pop();
      }
    } else if constexpr (std::is_trivially_copyable_v<In>) {
      if (count == 1) {
        // What most handlers that wait bring, and too little to copy in bulk.
        fifo<In>().push_plain(items.front());
        items.pop();
      } else {
        fifo<In>().push_plain(items, count);
      }
      fast_pushes_ -= count;
    } else {
      // One by one, so that the count is right if a move throws.
      for (const std::size_t left = fast_pushes_ - count; fast_pushes_ > left; --fast_pushes_) {
        fifo<In>().push_plain(items.front());
        items.pop();
      }
    }
  }

  /// Counts a worker's item as done, and gives it the next. False if that needs the core.
  /// `weight` is empty, or has that of the item, which it replaces too.
  template <class In>
  [[gnu::always_inline]] bool take_fast(ItemBuffer<In>& taken, std::span<std::size_t> weight) {
    taken.reserve(1);
    const Guard guard(lock_);
    if (fast_takes_ == 0 || !fifo<In>().first_is_plain()) return false;
    fifo<In>().take_plain(taken);
    --fast_takes_;
    if (!weight.empty()) {
      fast_bytes_ += std::exchange(weight.front(), fifo<In>().pop_weight(taken.front()));
      fast_bytes_ -= weight.front();
    }
    return true;
  }

  /// `take_fast` for a running worker that has a call or a key. When it gives true, it has also
  /// answered that call and released that key.
  bool finish_and_take_fast();

  /// Moves from the item if it is accepted. `weight` keeps its weight for the next try.
  Offer offer(void* item, std::optional<std::size_t>& weight);
  /// As `offer`, but it counts a full queue and throws a refusal.
  bool try_inject(void* item);
  /// True if the request has finished. Otherwise the running fiber waits for it.
  bool start(StageRequest& request);
  /// Queues an item whose injection was cut short because everything stops, so that `on_drop` gets
  /// it. Only from the supervisor's body.
  void abandon(void* item) noexcept;

  // Setting up takes no lock: that would cost a stage built outside its loop the cheap one.
  /// Puts a copy of an output into an empty `std::optional<Out>`.
  using CopyOutput = void (*)(const void* output, void* copy);
  void set_next(std::vector<AnyStage*> stages, CopyOutput copy);
  void set_weigher(std::function<std::size_t(const void*)> weigh);
  void set_on_drain(std::function<Task<>()> callback);
  void set_keyed_queue(std::unique_ptr<Queue> queue);
  void set_on_clogged(std::function<void()> callback);
  /// Fails if `call`, which changes the stage's set-up, would race with its workers.
  void check_can_configure(std::string_view call) const;
  /// Fails if the handler may have moved from an item by the time it throws.
  void check_keeps_items() const;
  /// Fails if the workers have no loop to await `on_error` on.
  void check_can_await_on_error() const;
  /// Whether a handler that would take an item over is given a copy, for the sake of retries.
  [[nodiscard]] bool copies_items() const noexcept;

  /// Whether a handler's exception only says that the stage is stopping.
  [[nodiscard]] bool is_interruption(const std::exception_ptr& exception) const noexcept;
  [[nodiscard]] Error misuse(std::string_view problem) const;

  [[nodiscard]] const std::vector<AnyStage*>& next_stages() const noexcept { return next_stages_; }
  /// The next stage, if there is just one.
  [[nodiscard]] AnyStage* next() const noexcept { return next_; }
  void copy_output(const void* output, void* copy) const { copy_output_(output, copy); }
  [[nodiscard]] const std::string& name() const noexcept;
  [[nodiscard]] StageStats stats() const;
  [[nodiscard]] StageCore& core() const noexcept { return *core_; }

 private:
  friend StageCore;

  template <class In>
  FifoQueue<In>& fifo() noexcept {
    return static_cast<FifoQueue<In>&>(fifo_);
  }

  template <class In>
  [[gnu::noinline]] bool push_fast_shared(In& item) {
    const Guard guard(lock_);
    return push_if_allowed(item);
  }

  template <class In>
  [[gnu::always_inline]] bool push_if_allowed(In& item) {
    if (fast_pushes_ == 0) [[unlikely]] {
      return false;
    }
    if constexpr (varies_in_weight<In>) {
      if (!push_if_it_fits(item)) return false;
    } else {
      fifo<In>().push_plain(item);
    }
    --fast_pushes_;
    return true;
  }

  template <class In>
  [[gnu::always_inline]] bool push_if_it_fits(In& item) {
    const std::size_t weight = weight_of(item);
    if (weight > fast_bytes_ - fifo_.bytes()) [[unlikely]] {
      return false;
    }
    fifo<In>().push_weighed(item, weight);
    return true;
  }

  /// Guards the counts, the queue and the core.
  mutable Lock lock_;
  std::size_t fast_pushes_ = 0;
  std::size_t fast_takes_ = 0;
  /// What the rest of the stage leaves of `max_bytes` for the queue. It wraps round below zero, and
  /// no fast push is allowed then.
  std::size_t fast_bytes_ = 0;
  Queue& fifo_;
  AnyStage* next_ = nullptr;
  std::vector<AnyStage*> next_stages_;
  CopyOutput copy_output_ = nullptr;
  std::unique_ptr<StageCore> core_;
};

}  // namespace leat::detail
