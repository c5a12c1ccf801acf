#pragma once

#include <type_traits>
#include <utility>

#include <leat/runtime/detail/fallible.hpp>

namespace leat::detail {

/// An operation that needs a coroutine only when it has to wait. `Request` gives:
///
///     std::optional<T> try_now();    Or `bool`, if `T` is void.
///     Task<Result<T>> wait();        Called if that gave nothing. It may borrow the request.
template <class T, class Request>
class [[nodiscard("write co_await")]] Shortcut : public Operation<Shortcut<T, Request>> {
 public:
  explicit Shortcut(Request request) : request_(std::move(request)) {}

  bool start() {
    at_once_ = request_.try_now();
    if (at_once_) return true;
    waited_.hold(request_.wait());
    return waited_.begin();
  }

  [[nodiscard]] bool failed() const noexcept { return !at_once_ && waited_.failed(); }
  Error error() noexcept { return waited_.error(); }

  T value() {
    if constexpr (!std::is_void_v<T>) return at_once_ ? std::move(*at_once_) : waited_.value();
  }

 private:
  Request request_;
  decltype(std::declval<Request&>().try_now()) at_once_{};
  Fallible<T> waited_;
};

}  // namespace leat::detail
