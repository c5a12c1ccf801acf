#include "cluster.hpp"

#include <chrono>
#include <stdexcept>

namespace redis_test {
namespace {

constexpr std::size_t primaries = 3;

std::int64_t first_slot(std::size_t primary) {
  return static_cast<std::int64_t>(primary * 16384 / primaries);
}

}  // namespace

Cluster::Member::Member(leat::Duration node_timeout)
    : server({"--cluster-enabled", "yes", "--cluster-port", bus.number, "--cluster-node-timeout",
              std::to_string(node_timeout / 1ms), "--cluster-replica-validity-factor", "0"}) {}

Cluster::Cluster(bool with_replicas, leat::Duration node_timeout) {
  while (members_.size() < (with_replicas ? 2 : 1) * primaries) members_.emplace_back(node_timeout);
}

Task<> Cluster::form() {
  for (std::size_t index = 0; index < members_.size(); ++index) {
    Member& each = members_[index];
    each.id = (co_await each.admin.call("CLUSTER", "MYID")).text();
    co_await each.admin.call("CLUSTER", "SET-CONFIG-EPOCH", index + 1);
    if (index < primaries) {
      co_await each.admin.call("CLUSTER", "ADDSLOTSRANGE", first_slot(index),
                               first_slot(index + 1) - 1);
    }
    for (std::size_t other = 0; other < index; ++other) {
      co_await each.admin.call("CLUSTER", "MEET", "127.0.0.1", members_[other].server.port(),
                               members_[other].bus.number);
    }
  }

  const Strings nodes{"CLUSTER", "NODES"};
  const Strings info{"CLUSTER", "INFO"};
  const Strings replication{"INFO", "replication"};
  for (std::size_t index = primaries; index < members_.size(); ++index) {
    const std::string& primary = members_[index - primaries].id;
    co_await until_it_says(index, nodes, primary);
    co_await members_[index].admin.call("CLUSTER", "REPLICATE", primary);
  }
  for (std::size_t index = 0; index < members_.size(); ++index) {
    co_await until_it_says(index, info, "cluster_state:ok");
    if (index >= primaries) co_await until_it_says(index, replication, "master_link_status:up");
    for (std::size_t replica = primaries; replica < members_.size(); ++replica) {
      co_await until_it_says(index, nodes, "slave " + members_[replica - primaries].id);
    }
  }
}

Task<> Cluster::until_it_says(std::size_t index, Strings command, std::string text) {
  const leat::Deadline deadline(60s);
  while (true) {
    const redis::Reply reply = co_await members_[index].admin.call(command);
    if (mentions(reply.text(), text)) co_return;
    if (deadline.expired()) throw std::runtime_error("no server says " + text);
    co_await leat::sleep(20ms);
  }
}

Task<std::string> Cluster::key_on(std::size_t index, std::string prefix) {
  for (int n = 0;; ++n) {
    const std::string key = prefix + std::to_string(n);
    const redis::Reply slot = co_await members_[index].admin.call("CLUSTER", "KEYSLOT", key);
    if (slot.integer() >= first_slot(index) && slot.integer() < first_slot(index + 1))
      co_return key;
  }
}

}  // namespace redis_test
