#include <utility>

#include <fmt/format.h>

#include <leat/redis/client.hpp>

#include "blocking_calls.hpp"
#include "command_table.hpp"
#include "router.hpp"

namespace leat::redis {
namespace {

Task<Result<Reply>> refuse_to_share(detail::redis::Command command) {
  co_return detail::Error(
      leat::Errc::misuse,
      fmt::format("redis: the command '{}' cannot share a connection", command.name()));
}

}  // namespace

struct Client::State {
  explicit State(Options options) : router(std::move(options)) {}

  detail::redis::Router router;
  detail::redis::BlockingCalls blocking_calls{router};
};

Client::Client(Options options) : state_(std::make_unique<State>(std::move(options))) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

detail::redis::Router& Client::router() {
  if (!state_) detail::fail(leat::Errc::closed, "use a redis::Client that was moved from");
  return state_->router;
}

Task<Result<Reply>> Client::send(detail::redis::Command&& command) {
  using enum detail::redis::CommandKind;
  detail::redis::Router& shared = router();
  const auto kind = detail::redis::kind_of(command);
  if (kind == unshareable) return refuse_to_share(std::move(command));
  if (kind == blocking_pop || kind == blocking_read)
    return state_->blocking_calls.call(std::move(command), kind);
  return shared.call(std::move(command), {.keeps_reply = kind == pop});
}

}  // namespace leat::redis
