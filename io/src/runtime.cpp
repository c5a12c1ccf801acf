#include <leat/io/runtime.hpp>
#include <leat/runtime/sleep.hpp>

namespace leat {
namespace {

Task<> hold_scope_open(std::promise<Scope*>& started) {
  co_await with_scope([&](Scope& scope) -> Task<> {
    started.set_value(&scope);
    while (true) co_await sleep(Duration::max());
  });
}

}  // namespace

std::exception_ptr detail::submission_cancelled() {
  return Error(Errc::cancelled, "Runtime::submit: the runtime was destroyed first").exception();
}

Runtime::Runtime(const RunOptions& options) {
  std::promise<Scope*> started;
  std::future<Scope*> scope = started.get_future();
  thread_ = std::jthread([options, started = std::move(started)]() mutable {
    try {
      run(options, hold_scope_open, std::ref(started));
    } catch (...) {
      // Only starting can fail: a submission keeps its failure for its future.
      started.set_exception(std::current_exception());
    }
  });
  scope_ = scope.get();
}

Runtime::~Runtime() {
  scope_->cancel();
}

}  // namespace leat
