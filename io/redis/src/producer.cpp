#include <string>
#include <utility>

#include <leat/redis/producer.hpp>

#include "pipeline.hpp"

namespace leat::redis {

Producer::Producer(Client& client, std::string stream, const ProducerOptions& options)
    : client_(&client), preamble_{"XADD", std::move(stream)} {
  if (options.max_length > 0) {
    preamble_.insert(preamble_.end(), {"MAXLEN", "~", std::to_string(options.max_length)});
  }
  preamble_.emplace_back("*");
}

Task<Result<std::string>> Producer::send(detail::redis::Command command) {
  Result<Reply> id = co_await client_->pipeline().persist(std::move(command));
  if (!id) co_return id.failure();
  co_return std::move(*id).text();
}

}  // namespace leat::redis
