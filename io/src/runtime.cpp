#include <memory>

#include <leat/io/runtime.hpp>

#include "start_thread.hpp"

namespace leat {
namespace {

Task<> hold_scope_open(std::promise<Scope*>& started, Event& stop) {
  co_await with_scope([&](Scope& scope) -> Task<> {
    started.set_value(&scope);
    co_await stop.wait();
    scope.cancel();
  });
}

}  // namespace

std::exception_ptr detail::submission_cancelled() {
  return Error(Errc::cancelled, "Runtime::submit: the runtime was destroyed first").exception();
}

Runtime::Runtime(const RunOptions& options) {
  // Shared, since breaking the promise of a thread that could not start would need memory.
  const auto started = std::make_shared<std::promise<Scope*>>();
  std::future<Scope*> scope = started->get_future();
  thread_ = detail::start_thread("run a leat::Runtime", [this, options, started] {
    try {
      run(options, hold_scope_open, std::ref(*started), std::ref(stop_));
    } catch (...) {
      // Only starting can fail: a submission keeps its failure for its future.
      started->set_exception(std::current_exception());
    }
  });
  scope_ = scope.get();
}

// Not `Scope::cancel`, which needs memory when it is called from another thread.
Runtime::~Runtime() {
  stop_.set();
}

}  // namespace leat
