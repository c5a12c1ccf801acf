#pragma once

// A generator has no fiber of its own. Each `next()` pushes its frame on the consumer's fiber, as a
// call does, and `co_yield` pops it again. So whatever the generator awaits is the consumer's wait,
// for cancellation, task-local values and task dumps alike.

#include <coroutine>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include <leat/runtime/task.hpp>
#include <leat/runtime/unwinding.hpp>

namespace leat {

template <class T>
class Generator;

namespace detail {

template <class T>
class GeneratorPromise;

/// What a generator is doing while it does not hold its frame.
enum class GeneratorStatus : std::uint8_t { running, ended, failed, cancelled, moved_from };

/// The status of a generator whose frame has left `entry` for good.
GeneratorStatus status_after(const StackEntry& entry) noexcept;

/// Why a generator with this status cannot give an item.
std::exception_ptr refusal_of(GeneratorStatus status) noexcept;

/// The operation of running a generator up to its next item.
template <class T>
class [[nodiscard("write co_await")]] NextItem : public Operation<NextItem<T>> {
 public:
  explicit NextItem(Generator<T>& generator) noexcept : generator_(generator) {}
  NextItem(NextItem&& other) noexcept : generator_(other.generator_) {}
  NextItem& operator=(NextItem&&) = delete;
  ~NextItem() = default;

  bool begin() noexcept {
    if (!generator_.frame_) [[unlikely]] {
      return begin_without_frame();
    }
    const auto frame = std::exchange(generator_.frame_, nullptr);
    static_cast<GeneratorPromise<T>&>(frame.promise()).consumer_ = this;
    Fiber& fiber = this_fiber();
    fiber.push(entry_, frame);
    if (!spend_budget_on_call()) [[unlikely]] {
      fiber.cancelled() ? fiber.abort() : Fiber::put_off_call();
      return false;
    }
    return run_frame(entry_, frame);
  }

  [[nodiscard]] bool failed() const noexcept { return entry_.failed(); }
  Error error() noexcept { return Error(entry_.exception()); }
  std::optional<T> value() {
    // GCC would copy the whole optional in one load, which has to wait for the stores of its parts.
    if (!item_) return std::nullopt;
    return std::optional<T>(std::in_place, std::move(*item_));
  }

 private:
  friend GeneratorPromise<T>;

  [[gnu::noinline]] bool begin_without_frame() noexcept {
    if (generator_.status_ != GeneratorStatus::ended) {
      entry_.set_exception(refusal_of(generator_.status_));
    }
    return Checkpoint().begin();
  }

  Generator<T>& generator_;
  StackEntry entry_;
  std::optional<T> item_;
};

template <class T>
class GeneratorPromise : public TaskPromiseBase {
 public:
  GeneratorPromise() = default;
  GeneratorPromise(const GeneratorPromise&) = delete;
  GeneratorPromise& operator=(const GeneratorPromise&) = delete;

  ~GeneratorPromise() {
    if (consumer_ == nullptr) return;
    consumer_->generator_.status_ = status_after(consumer_->entry_);
  }

  Generator<T> get_return_object(CoroutinePlace where = {}) noexcept {
    suspended_at = where.place;
    return Generator<T>(frame());
  }

  std::suspend_always yield_value(T&& item) { return hand_over(std::move(item)); }

  std::suspend_always yield_value(const T& item) {
    static_assert(std::is_copy_constructible_v<T>,
                  "this item cannot be copied: write co_yield std::move(item)");
    if constexpr (std::is_copy_constructible_v<T>) return hand_over(item);
    return {};
  }

  static void return_void() noexcept {}

 private:
  friend NextItem<T>;
  friend Generator<T>;

  StackEntry::Frame frame() noexcept { return StackEntry::Frame::from_promise(*this); }

  template <class Item>
  std::suspend_always hand_over(Item&& item) {
    consumer_->item_.emplace(std::forward<Item>(item));
    consumer_->generator_.frame_ = frame();
    this_fiber().pop();
    return {};
  }

  /// The latest `next()`, which may be gone unless the generator runs. Null before the first.
  NextItem<T>* consumer_ = nullptr;
};

template <class T>
inline constexpr bool is_generator = false;
template <class T>
inline constexpr bool is_generator<Generator<T>> = true;

}  // namespace detail

/// The return type of a coroutine that gives items with `co_yield`, and may `co_await` in between.
/// It runs only while `next()` is awaited, as a part of the task that awaits it.
///
///     while (auto item = co_await numbers.next()) use(*item);
///
/// Destroying a generator before its end cancels it: its locals are destroyed, and see
/// `leat::unwinding()`. It must not be moved or destroyed while a `next()` is under way. Between
/// two calls it may move to another task or loop.
///
/// A generator that owns another is destroyed by recursion, like a linked list, so a chain of them
/// must fit the thread's stack.
template <class T>
class [[nodiscard(
    "a generator does nothing until it is read: write co_await generator.next()")]] Generator {
  static_assert(std::is_object_v<T> && !std::is_const_v<T>,
                "a generator gives values: write leat::Generator<T> with a plain T, or with a "
                "pointer or a view to lend an item");

 public:
  using promise_type = detail::GeneratorPromise<T>;
  using value_type = T;

  Generator(Generator&& other) noexcept
      : frame_(std::exchange(other.frame_, nullptr)),
        status_(std::exchange(other.status_, Status::moved_from)) {}

  Generator& operator=(Generator&& other) noexcept {
    Generator taken(std::move(other));
    std::swap(frame_, taken.frame_);
    std::swap(status_, taken.status_);
    return *this;
  }

  ~Generator() {
    if (!frame_) return;
    auto& promise = static_cast<promise_type&>(frame_.promise());
    const bool started = std::exchange(promise.consumer_, nullptr) != nullptr;
    if (started) {
      const detail::Teardown teardown(detail::Teardown::Reason::cancellation);
      frame_.destroy();
    } else {
      frame_.destroy();
    }
  }

  /// Runs the generator up to its next `co_yield`, and gives that item as a `std::optional<T>`.
  /// That is empty only if the generator has returned, so a part never looks like the whole.
  ///
  /// Throws what the generator throws, and later calls then fail with `Errc::misuse`. So does a
  /// call while another is under way, or on a generator that was moved from.
  ///
  /// Cancellation: stops the generator, and later calls fail with `Errc::cancelled`. An item that
  /// is yielded all the same is delivered.
  detail::NextItem<T> next() noexcept [[clang::lifetimebound]] {
    return detail::NextItem<T>(*this);
  }

 private:
  friend detail::NextItem<T>;
  friend promise_type;
  using Status = detail::GeneratorStatus;

  explicit Generator(detail::StackEntry::Frame frame) noexcept : frame_(frame) {}

  /// Null while it runs, and once it has ended.
  detail::StackEntry::Frame frame_;
  /// Why `frame_` is null, when it is.
  Status status_ = Status::running;
};

}  // namespace leat
