#include <leat/http/middleware.hpp>
#include <leat/runtime/semaphore.hpp>

#include "server/exchange.hpp"

namespace leat::http {

Middleware limit_concurrency(std::size_t most) {
  return [places = std::make_unique<Semaphore>(most)](Request& request,
                                                      const Handler& next) -> Task<Response> {
    const auto place = places->try_acquire();
    if (!place) co_return detail::response_to({503, "too many requests are under way"});
    co_return co_await next(request);
  };
}

}  // namespace leat::http
