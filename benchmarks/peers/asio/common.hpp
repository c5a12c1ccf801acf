#pragma once

// Asio at its fastest: the concrete executor type throughout, no locks on one thread, and channels
// tried before they are awaited.

#include <atomic>
#include <exception>
#include <memory>
#include <optional>
#include <utility>

#include <asio.hpp>

#include "harness.hpp"

namespace bench {

using Executor = asio::io_context::executor_type;
using Timer = asio::steady_timer::rebind_executor<Executor>::other;
template <class T = void>
using Task = asio::awaitable<T, Executor>;

inline constexpr asio::use_awaitable_t<Executor> use_task;

inline constexpr auto rethrow = [](const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
};

/// Makes a workload of a coroutine, which runs on a loop of this thread.
inline auto on_one_loop(Task<Sample> (*body)(Executor, Number),
                        int hint = ASIO_CONCURRENCY_HINT_UNSAFE) {
  return [=](const Job& job) {
    asio::io_context loop(hint);
    Sample sample;
    asio::co_spawn(loop.get_executor(), body(loop.get_executor(), job.count),
                   [&](const std::exception_ptr& error, Sample result) {
                     rethrow(error);
                     sample = result;
                   });
    loop.run();
    return sample;
  };
}

/// Spawns `make(0)` to `make(count - 1)`, and waits for them all. Where the executor has several
/// threads, `Counter` is atomic.
template <class Counter = Number, class Make>
Task<> spawn_and_join(Executor executor, Number count, Make make) {
  return asio::async_initiate<decltype(use_task), void()>(
      [=](auto resume) {
        struct Join {
          Counter left;
          decltype(resume) parent;
        };
        // The last child deletes it, which saves a reference count.
        auto* join = new Join{count, std::move(resume)};
        // Copied, since the last child may resume the parent and so destroy this function.
        const Executor children = executor;
        for (Number i = 0, total = count; i < total; ++i) {
          asio::co_spawn(children, make(i), [join](const std::exception_ptr& error) {
            rethrow(error);
            if (--join->left == 0) asio::post(std::move(std::unique_ptr<Join>(join)->parent));
          });
        }
      },
      use_task);
}

}  // namespace bench
