#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include <leat/runtime/detail/bound.hpp>
#include <leat/runtime/generator.hpp>

namespace leat::detail {

/// Whether calling `F` only makes something that has yet to be run.
template <class F, class... Args>
concept ReturnsWork =
    is_generator<std::invoke_result_t<F&, Args...>> || Awaitable<std::invoke_result_t<F&, Args...>>;

/// Calls `callback`, awaits what it returns if that can be awaited, and ignores the result.
template <class F, class... Args>
Task<> run_callback(F& callback, Args&&... args) {
  if constexpr (is_generator<std::invoke_result_t<F&, Args...>>) {
    static_assert(never<F>,
                  "nothing would read this callback's generator: return leat::Task<>, and write "
                  "co_await next.inject(item) for each item");
  } else if constexpr (ReturnsWork<F, Args...>) {
    using Value = typename Awaited<std::invoke_result_t<F&, Args...>>::type;
    static_cast<void>(static_cast<Value>(co_await callback(std::forward<Args>(args)...)));
  } else {
    callback(std::forward<Args>(args)...);
  }
  co_return;
}

/// Calls `use` with the arguments that an `on_error` callback takes, in its order.
template <class Callback, class In, class Use>
auto with_error_arguments(std::exception_ptr& error, [[maybe_unused]] In& item, Use use) {
  if constexpr (std::is_invocable_v<Callback&, std::exception_ptr&>) {
    return use(error);
  } else if constexpr (std::is_invocable_v<Callback&, std::exception_ptr&, In&>) {
    return use(error, item);
  } else {
    return use(item, error);
  }
}

template <class Callback, class In>
constexpr bool awaits_on_error() {
  if constexpr (std::is_invocable_v<Callback&, std::exception_ptr&>) {
    return ReturnsWork<Callback, std::exception_ptr&>;
  } else if constexpr (std::is_invocable_v<Callback&, std::exception_ptr&, In&>) {
    return ReturnsWork<Callback, std::exception_ptr&, In&>;
  } else {
    return ReturnsWork<Callback, In&, std::exception_ptr&>;
  }
}

struct OnErrorForm {
  bool is_set = false;
  bool is_awaited = false;
  bool takes_item = false;
};

/// The user's callbacks that see items. At most one form of `on_error` is set.
template <class In>
struct Callbacks {
  template <class Callback>
  void set_on_error(Callback callback) {
    on_error = nullptr;
    on_error_async = nullptr;
    form = {.is_set = true,
            .is_awaited = awaits_on_error<Callback, In>(),
            .takes_item = !std::is_invocable_v<Callback&, std::exception_ptr&>};
    // Shared only because a `std::function` must be copyable, which a callback need not be.
    auto kept = std::make_shared<Callback>(std::move(callback));
    if constexpr (awaits_on_error<Callback, In>()) {
      on_error_async = [kept](std::exception_ptr& error, In& item) {
        return with_error_arguments<Callback>(
            error, item, [&](auto&... args) { return run_callback(*kept, args...); });
      };
    } else {
      on_error = [kept](std::exception_ptr& error, In& item) {
        with_error_arguments<Callback>(error, item, [&](auto&... args) { (*kept)(args...); });
      };
    }
  }

  std::function<void(std::exception_ptr&, In&)> on_error;
  /// Its task borrows the arguments.
  std::function<Task<>(std::exception_ptr&, In&)> on_error_async;
  OnErrorForm form;
  std::function<void(In&&)> on_drop;
};

}  // namespace leat::detail
