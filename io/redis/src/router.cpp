#include "router.hpp"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/overloaded.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/timeout.hpp>

#include "command_table.hpp"
#include "dial.hpp"

namespace leat::detail::redis {
namespace {

void check_address(const std::string& address) {
  // The address goes into messages, so one that may hold a password must not get that far.
  if (address.find('@') != std::string::npos || address.find("://") != std::string::npos) {
    fail(Errc::misuse,
         "redis::Options: address is host:port and not a URL; user and password are options");
  }
}

/// Whether the command was not carried out, and a cluster may soon have a server for it.
bool cluster_may_recover(Call& call) {
  if (call.failure()) return call.failure().code() == RedisErrc::unavailable;
  const std::string_view prefix = prefix_of(call.reply().text());
  return prefix == "CLUSTERDOWN" || prefix == "TRYAGAIN";
}

}  // namespace

Router::Router(Options options) : Router(std::move(options), std::make_shared<Shared>()) {
  shared_->is_cluster = !options_.other_addresses.empty();
  check_address(options_.address);
  std::ranges::for_each(options_.other_addresses, check_address);
  if (options_.timeout <= Duration::zero()) {
    fail(Errc::misuse, "redis::Options: timeout must be above zero");
  }
  if (shared_->is_cluster && !can_reach_others(options_)) {
    fail(Errc::misuse, "redis::Options: with other_addresses, dial must take the address");
  }
}

Router::Router(Options options, std::shared_ptr<Shared> shared)
    : options_(std::move(options)), shared_(std::move(shared)) {
  first_ = any_ = last_used_ = node_at(options_.address);
}

Task<Result<Reply>> Router::call(Command command, SendOptions options) {
  // More than this in a row, and the servers do not agree yet.
  constexpr std::size_t quick_redirections = 3;
  shared_->tie.check(shared_->calls > 0, "a leat::redis::Client");
  ++shared_->calls;
  const OnExit leave([this] { --shared_->calls; });

  std::optional<TimePoint> gives_up;
  std::optional<Redirection> redirection;
  for (std::size_t tries = 1;; ++tries) {
    if (shared_->is_cluster && !gives_up) gives_up = Delay(options_.timeout).after(now());
    NodePtr node = redirection ? node_at(redirection->address) : node_for(command);
    if (shared_->is_cluster && !redirection && node->is_suspect()) {
      co_await refresh_slots(*node);
      node = node_for(command);
    }
    Pipeline& pipeline = node->pipeline();
    if (!pipeline.runs_here()) co_await pipeline.run_here();
    Call call(pipeline, command,
              {.asking = redirection && redirection->once,
               .keeps_reply = options.keeps_reply,
               .patient = !shared_->is_cluster});
    co_await call;

    if (call.met_overload()) note_overload();
    if (pipeline.has_slots()) learn_slots(*node, pipeline.take_slots());
    if (call.succeeded()) {
      note_success(node, call);
      if (options.replicas > 0) {
        const Result<> confirmed = co_await node->await_replicas(call, options.replicas);
        if (!confirmed) co_return confirmed.failure();
      }
      co_return std::move(call.reply());
    }

    redirection = follow(*node, call);
    node->set_suspect(call.failure() || cluster_may_recover(call));
    if (redirection && tries <= quick_redirections) continue;
    if (!gives_up) gives_up = Delay(options_.timeout).after(now());
    const TimePoint next_try = now() + retry_pause(pauses, tries);
    const bool may_pass = redirection || (shared_->is_cluster && cluster_may_recover(call));
    if (!may_pass || next_try >= *gives_up) co_return failure_of(command, call);
    co_await sleep_until(next_try);
  }
}

Task<Result<Reply>> Router::call_with_retries(Command command, RetryingOptions options) {
  // Past a limit on its buffers a server hangs up without a word, which looks like a crash until it
  // happens again and again.
  constexpr std::size_t most_losses = 5;
  const std::size_t size = command.bytes().size();
  std::size_t losses = 0;
  for (std::size_t failures = 1;; ++failures) {
    Result<Reply> reply = co_await call(command.copy(), {.replicas = options.replicas});
    if (!is_transient(reply.error())) co_return reply;
    losses = reply.error() == RedisErrc::lost ? losses + 1 : 0;
    if (losses == most_losses &&
        (options.reply_may_be_too_large || size > Connection::always_accepted)) {
      const std::string cause =
          options.reply_may_be_too_large
              ? "its reply may be past the server's client-output-buffer-limit"
              : fmt::format("its {} bytes may be past the server's client-query-buffer-limit",
                            size);
      co_return Error(Errc::too_large,
                      fmt::format("redis {} lost {} connections in a row, and {} ({})",
                                  command.name(), losses, cause, reply.message()));
    }
    retry_log_.warn(reply.failure());
    co_await sleep(retry_pause(pauses, failures));
    if (options.before_retry) co_await options.before_retry();
  }
}

std::uint64_t Router::outages() const noexcept {
  std::uint64_t count = outages_of_former_nodes_;
  for (const auto& [address, node] : nodes_) count += node->pipeline().outages();
  return count;
}

Router::NodePtr Router::node_at(const std::string& address) {
  if (const auto known = nodes_.find(address); known != nodes_.end()) return known->second;
  Options there = options_;
  there.address = address;
  return nodes_.emplace(address, std::make_shared<Node>(std::move(there))).first->second;
}

Router::NodePtr Router::node_for(const Command& command) {
  if (!shared_->is_cluster) return first_;
  const Target target = target_of(command);
  if (target.kind == Target::Kind::first_server) return first_;
  if (target.kind == Target::Kind::last_used) return last_used_;
  if (target.kind == Target::Kind::any_server) return any_;
  const std::string* const owner = shared_->slots.owner_of(slot_of(target.key));
  return owner != nullptr ? node_at(*owner) : any_;
}

void Router::note_success(const NodePtr& node, const Call& call) noexcept {
  node->set_suspect(false);
  if (node == last_used_ && call.connection() == last_connection_) return;
  last_used_ = node;
  last_connection_ = call.connection();
  ++changes_;
}

std::optional<Redirection> Router::follow(const Node& node, Call& call) {
  if (call.failure() || !can_reach_others(options_)) return std::nullopt;
  std::optional<Redirection> found = Redirection::parse(call.reply().text(), node.address());
  if (!found) return found;
  shared_->is_cluster = true;
  if (!found->once) shared_->slots.assign(found->slot, found->slot, found->address);
  return found;
}

Error Router::failure_of(const Command& command, Call& call) const {
  if (call.failure()) return call.failure();
  const std::string& text = call.reply().text();
  if (!Redirection::parse(text, options_.address)) return refusal(command.name(), text);
  if (!can_reach_others(options_)) {
    return refusal(command.name(), text + " (to follow this, Options::dial must take the address)");
  }
  return {RedisErrc::unavailable,
          fmt::format("redis {:.40}: the redirections do not end ({})", command.name(), text)};
}

/// Asks one server, and another the next time, since any of them may be dead or cut off.
Task<> Router::refresh_slots(const Node& suspect) {
  constexpr std::chrono::milliseconds least_interval(50);
  constexpr std::chrono::seconds patience(1);
  const Mutex::Guard turn = co_await refresh_turn_.lock();
  if (now() < next_refresh_) co_return;

  std::vector<std::string> addresses = options_.other_addresses;
  addresses.insert(addresses.end(), shared_->slots.addresses().begin(),
                   shared_->slots.addresses().end());
  addresses.push_back(options_.address);
  std::erase(addresses, suspect.address());
  if (addresses.empty()) co_return;
  const NodePtr node = node_at(addresses[refreshes_++ % addresses.size()]);
  const Command slots = command("CLUSTER", "SLOTS");
  Call asking(node->pipeline(), slots, {.patient = false});
  const auto ask = [&]() -> Task<> {
    co_await node->pipeline().run_here();
    co_await asking;
  };
  const Timed<> asked = co_await timeout(patience, ask);
  next_refresh_ = now() + least_interval;
  if (asked.timed_out() || asking.failure()) co_return;

  if (any_->is_suspect()) any_ = node;
  // The greeting's answer is older than this one.
  node->pipeline().take_slots();
  learn_slots(*node, asking.reply());
}

void Router::learn_slots(const Node& sender, const Reply& ranges) {
  std::optional<SlotMap> map = SlotMap::parse(ranges, sender.address());
  if (!map) return;
  shared_->is_cluster = true;
  shared_->slots = std::move(*map);
  std::erase_if(nodes_, [this](const auto& entry) {
    const auto& [address, node] = entry;
    const bool in_use = node.use_count() > 1;
    if (in_use || std::ranges::count(shared_->slots.addresses(), address) > 0) return false;
    outages_of_former_nodes_ += node->pipeline().outages();
    return true;
  });
}

}  // namespace leat::detail::redis
