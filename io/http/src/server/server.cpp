#include <leat/http/server.hpp>
#include <leat/runtime/loops.hpp>
#include <leat/runtime/shield.hpp>

#include "http1/server_connection.hpp"
#include "service.hpp"

namespace leat::http {
namespace detail {

Service::Service(Handler handler, const Limits& given_limits)
    : limits(given_limits),
      body_memory(limits.body_memory),
      handler_(std::move(handler)),
      refuser_([](Request& request) { return response_to(Exchange::of(request).head().refusal); }) {
  if (!handler_) leat::detail::fail(Errc::misuse, "an HTTP server needs a handler");
  if (limits.max_streams == 0 || limits.resets_per_second == 0) {
    leat::detail::fail(Errc::misuse,
                       "an HTTP server needs max_streams and resets_per_second of at least 1");
  }
}

Service::Service(const std::shared_ptr<const Router>& router, const Limits& given_limits)
    : Service([router](Request& request) { return (*router)(request); }, given_limits) {
  router_ = router.get();
}

const Handler& Service::handler_for(Request& request) const noexcept {
  if (router_ == nullptr) return Exchange::of(request).head().refusal ? refuser_ : handler_;
  const Handler* direct = router_->direct_handler(request);
  return direct != nullptr ? *direct : handler_;
}

Service::Member::Member(Service& service) : service_(service) {
  const std::lock_guard guard(service_.mutex_);
  service_.members_.push_back(*this);
}

Service::Member::~Member() {
  const std::lock_guard guard(service_.mutex_);
  unlink();
  service_.report_if_drained();
}

Task<> Service::drain() {
  draining_.store(true, std::memory_order_relaxed);
  drain_began_.set();
  co_await shield(on_each_loop([this] { end_idle_waits_on_this_loop(); }));
  co_await drained_.receive();
}

void Service::end_idle_waits_on_this_loop() {
  const std::lock_guard guard(mutex_);
  for (Member& member : members_) {
    if (member.thread_ == std::this_thread::get_id()) member.idle_limit.reset(Duration::zero());
  }
  report_if_drained();
}

void Service::report_if_drained() {
  if (draining() && members_.empty()) drained_.close();
}

}  // namespace detail

Server::Server(Handler handler, const Limits& limits)
    : service_(std::make_unique<detail::Service>(std::move(handler), limits)) {}

Server::Server(Router router, const Limits& limits)
    : service_(
          std::make_unique<detail::Service>(std::make_shared<Router>(std::move(router)), limits)) {}

Server::Server(std::reference_wrapper<Router> router, const Limits& limits)
    : service_(std::make_unique<detail::Service>(
          std::shared_ptr<Router>(std::shared_ptr<Router>(), &router.get()), limits)) {}

Server::~Server() = default;

Task<> Server::serve_any(AnyStream stream) {
  return detail::http1::ServerConnection::serve(*service_, std::move(stream));
}

Task<> Server::drain() {
  return service_->drain();
}

}  // namespace leat::http
