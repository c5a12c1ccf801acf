#pragma once

#include <cstddef>
#include <deque>
#include <string>

#include "fixture.hpp"

namespace redis_test {

/// Three primaries on loopback, which share the slots evenly and in order. With replicas, server
/// 3 + n follows server n.
class Cluster {
 public:
  struct Member {
    explicit Member(leat::Duration node_timeout);

    Port bus;
    Server server;
    /// Only for commands without a key, which stay on this server.
    redis::Client admin{server.options()};
    std::string id;
  };

  Cluster(bool with_replicas, leat::Duration node_timeout);

  /// Returns once every server knows the others, and the replicas have caught up.
  Task<> form();
  /// Polls server `index` until its reply to `command` mentions `text`.
  Task<> until_it_says(std::size_t index, Strings command, std::string text);
  /// A key that begins with `prefix`, in a slot that primary `index` had at first.
  Task<std::string> key_on(std::size_t index, std::string prefix);

  Member& operator[](std::size_t index) { return members_[index]; }

 private:
  std::deque<Member> members_;
};

}  // namespace redis_test
