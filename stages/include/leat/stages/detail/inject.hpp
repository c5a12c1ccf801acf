#pragma once

// The operations that put an item into a stage. `Held` is a reference to the caller's item, or a
// copy of it.

#include <memory>
#include <optional>
#include <utility>

#include <leat/runtime/detail/operation.hpp>
#include <leat/stages/detail/port.hpp>

namespace leat::detail {

template <class Held>
class [[nodiscard("write co_await")]] Inject final : public Operation<Inject<Held>> {
 public:
  Inject(Port& port, Held&& held) : port_(port), held_(std::forward<Held>(held)) {}

  [[gnu::always_inline]] bool start() { return push_easily(port_, held_) || start_request(); }

  [[nodiscard]] bool failed() const noexcept { return request_ && request_->error; }
  Error error() noexcept { return request_->error; }

 private:
  [[gnu::noinline]] bool start_request() {
    return port_.start(request_.emplace(std::addressof(held_)));
  }

  Port& port_;
  Held held_;
  std::optional<InjectRequest> request_;
};

template <class Held, class Out>
class [[nodiscard("write co_await")]] CallStage final : public Operation<CallStage<Held, Out>> {
 public:
  CallStage(Port& port, Held&& held) : port_(port), held_(std::forward<Held>(held)) {}

  bool start() {
    request_.item = std::addressof(held_);
    return port_.start(request_);
  }

  [[nodiscard]] bool failed() const noexcept { return static_cast<bool>(request_.error); }
  Error error() noexcept { return request_.error; }
  Out value() { return request_.result.take(); }

 private:
  Port& port_;
  Held held_;
  CallFor<Out> request_{nullptr};
};

}  // namespace leat::detail
