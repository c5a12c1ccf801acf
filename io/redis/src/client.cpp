#include <utility>

#include <leat/redis/client.hpp>

#include "pipeline.hpp"

namespace leat::redis {

Client::Client(Options options) : pipeline_(detail::redis::Pipeline::make(std::move(options))) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

detail::redis::Pipeline& Client::pipeline() {
  if (!pipeline_) detail::fail(leat::Errc::closed, "use a redis::Client that was moved from");
  return *pipeline_;
}

Task<Result<Reply>> Client::send(detail::redis::Command&& command) {
  return pipeline().call(std::move(command));
}

}  // namespace leat::redis
