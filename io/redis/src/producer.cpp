#include <chrono>
#include <string>
#include <string_view>
#include <utility>

#include <leat/redis/producer.hpp>
#include <leat/runtime/log.hpp>

#include "router.hpp"

namespace leat::redis {
namespace {

/// Trims the stream KEYS[1] towards ARGV[1] entries, but not past the first that a group still
/// needs. It is a script so that several producers do not each remove the same excess. It touches
/// one key, as a cluster demands, and a bounded number of entries, since the server waits for it.
constexpr std::string_view trim_script = R"lua(
local excess = redis.call('XLEN', KEYS[1]) - tonumber(ARGV[1])
if excess <= 0 then return 0 end

-- The halves of an ID have more digits than Lua's numbers hold.
local function sortable(id)
  local time, sequence = string.match(id, '(%d+)-(%d+)')
  return string.rep('0', 20 - #time) .. time .. string.rep('0', 20 - #sequence) .. sequence
end

local keep_from
for _, fields in ipairs(redis.call('XINFO', 'GROUPS', KEYS[1])) do
  local group = {}
  for i = 1, #fields, 2 do group[fields[i]] = fields[i + 1] end
  local oldest_pending = redis.call('XPENDING', KEYS[1], group['name'], '-', '+', 1)[1]
  for _, id in ipairs({group['last-delivered-id'], oldest_pending and oldest_pending[1]}) do
    if not keep_from or sortable(id) < sortable(keep_from) then keep_from = id end
  end
end
if not keep_from then return 0 end
return redis.call('XTRIM', KEYS[1], 'MINID', '~', keep_from, 'LIMIT', math.min(excess, 100000))
)lua";

constexpr std::size_t entries_between_trims = 100;
constexpr std::chrono::milliseconds time_between_trims(250);

}  // namespace

Producer::Producer(Client& client, std::string stream, const ProducerOptions& options)
    : client_(&client), stream_(std::move(stream)), options_(options) {}

Task<Result<std::string>> Producer::send(detail::redis::Command command) {
  // A server that is full takes no entry until the stream has been trimmed.
  detail::redis::RetryingOptions how{.replicas = options_.replicas,
                                     .before_retry = [this] { return trim_if_due(); }};
  Result<Reply> id =
      co_await client_->router().call_with_retries(std::move(command), std::move(how));
  if (!id) co_return id.failure();
  ++added_since_trim_;
  co_await trim_if_due();
  co_return std::move(*id).text();
}

Task<> Producer::trim_if_due() {
  if (options_.max_length == 0) co_return;
  if (added_since_trim_ < entries_between_trims && now() < next_trim_) co_return;
  added_since_trim_ = 0;
  next_trim_ = now() + time_between_trims;
  const Result<Reply> trimmed =
      co_await attempt(client_->call("EVAL", trim_script, 1, stream_, options_.max_length));
  if (trimmed || detail::redis::is_transient(trimmed.error())) co_return;
  // Entries are added all the same, and asking again would only fill the server's log.
  if (std::exchange(options_.max_length, 0) == 0) co_return;
  log::warning("redis stream {} will not be trimmed: {}", stream_, trimmed.message());
}

}  // namespace leat::redis
