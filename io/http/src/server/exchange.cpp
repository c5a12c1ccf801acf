#include "exchange.hpp"

#include <fmt/format.h>

#include <leat/runtime/log.hpp>
#include <leat/runtime/overloaded.hpp>
#include <leat/runtime/sleep.hpp>

#include "reply.hpp"
#include "response_access.hpp"
#include "service.hpp"

namespace leat::http::detail {
namespace {

/// A body of this size needs no share of the budget, so large uploads cannot keep small ones out.
constexpr std::size_t uncounted_size = std::size_t{64} * 1024;

constexpr Refusal no_room{503, "the server has no memory for the body now"};

/// Lets `emplace` make a function's result in place, where it would otherwise move that.
template <class F>
struct ResultOf {
  operator Response() const { return make(); }
  F make;
};

template <class F>
ResultOf(F) -> ResultOf<F>;

Response unavailable(std::string_view reason, std::optional<Duration> delay) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(delay.value_or(Duration::zero()));
  Response response = Response::error(503, reason);
  response.add_header("Retry-After", std::to_string(std::max<std::int64_t>(seconds.count(), 1)));
  return response;
}

}  // namespace

Response response_to(const Refusal& refusal) {
  if (refusal.status == 503) return unavailable(refusal.reason, std::nullopt);
  return Response::error(refusal.status, refusal.reason);
}

Task<> Exchange::run_handler(const Handler& handler, Request& request,
                             std::optional<Response>& response) {
  try {
    response.emplace(co_await handler(request));
    if (ResponseAccess::was_received(*response)) make_fit_to_forward(*response, head_.method);
  } catch (...) {
    response = answer_failure(std::current_exception());
  }
  end_handler(*response);
}

void Exchange::run_plain_handler(const Handler& handler, Request& request,
                                 std::optional<Response>& response) {
  try {
    response.emplace(ResultOf{[&] { return handler.call_plain(request); }});
    if (ResponseAccess::was_received(*response)) make_fit_to_forward(*response, head_.method);
  } catch (...) {
    response = answer_failure(std::current_exception());
  }
  end_handler(*response);
}

void Exchange::end_handler(const Response& response) {
  outcome.status = response.status();
  if (failure_ && outcome.status >= 500) log_unless_overloaded();
}

[[gnu::cold]] void Exchange::log_unless_overloaded() const {
  const leat::detail::Error error(failure_);
  if (error.code() != Errc::overloaded) log_failure(error);
}

Response Exchange::answer_failure(std::exception_ptr exception) {
  failure_ = std::move(exception);
  if (const Refusal refused = refusal()) return response_to(refused);
  if (leat::detail::Error(failure_).code() != Errc::overloaded) return Response::error(500);
  const Overloaded* overloaded = leat::detail::as_overloaded(failure_);
  return unavailable({}, overloaded != nullptr ? overloaded->delay() : std::nullopt);
}

void Exchange::log_failure(const leat::detail::Error& error) const {
  if (refusal() || !service_->failures.admit()) return;
  // The query is left out, since it may hold secrets.
  log::error("{}{}the handler of {} {} failed: {}", id_, id_.empty() ? "" : " ", head_.method,
             head_.target.path(), error.message());
}

Refusal Exchange::refusal() const noexcept {
  if (head_.refusal) return head_.refusal;
  return found_no_room_ ? no_room : body_refusal();
}

void Exchange::check_refusal() const {
  if (const Refusal refused = refusal()) {
    leat::detail::fail(refused.code(), fmt::format("read a request ({})", refused.reason));
  }
}

Task<std::string_view> Exchange::read_some() {
  check_refusal();
  const std::string_view piece = co_await next_piece();
  check_refusal();
  co_return piece;
}

Task<std::string&> Exchange::gather() {
  while (true) {
    const std::string_view piece = co_await read_some();
    if (piece.empty()) co_return gathered_;
    const std::size_t size = gathered_.size() + piece.size();
    if (size > std::max(uncounted_size, gathered_.capacity())) make_room(size);
    gathered_ += piece;
  }
}

void Exchange::make_room(std::size_t size) {
  // It grows with what has come, so that announcing a body costs the server no more than sending
  // it.
  const std::uint64_t most = head_.content_length.value_or(UINT64_MAX);
  const auto capacity =
      std::max<std::uint64_t>(size, std::min<std::uint64_t>(2 * gathered_.size(), most));
  std::string larger;
  found_no_room_ = service_ != nullptr && !share_.grow_to(capacity, service_->body_memory);
  if (found_no_room_) {
    // At once, so that the uploads beside this one can finish.
    gathered_.swap(larger);
    share_.release();
    check_refusal();
  }
  larger.reserve(capacity);
  gathered_.swap(larger.append(gathered_));
}

void Exchange::note_departure() noexcept {
  has_left_ = true;
  if (Event* event = departure_) event->set();
}

Task<> Exchange::wait_for_departure() {
  if (departure_ == nullptr) {
    auto made = std::make_unique<Event>();
    Event* none = nullptr;
    if (departure_.compare_exchange_strong(none, made.get())) std::ignore = made.release();
  }
  if (!has_left_) co_await departure_.load()->wait();
}

Task<> Exchange::wait_for_shutdown() {
  if (service_ == nullptr) co_await sleep(Duration::max());
  co_await service_->wait_for_drain_to_begin();
}

void Exchange::add_observer(std::function<void(const Outcome&)> observer) {
  if (service_ != nullptr) observers_.push_back(std::move(observer));
}

void Exchange::tell_observers() noexcept {
  for (const auto& observer : observers_) {
    try {
      observer(outcome);
    } catch (...) {
      log_failure(leat::detail::Error(std::current_exception()));
    }
  }
}

}  // namespace leat::http::detail
