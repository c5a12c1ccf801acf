#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <leat/redis/consumer.hpp>
#include <leat/runtime/shared_mutex.hpp>

#include "router.hpp"

namespace leat::detail::redis {

using leat::redis::ConsumerOptions;
using leat::redis::Entry;
using Ids = std::vector<std::string>;

/// The largest count of deliveries. Redis gives it to an entry that a consumer has called fatal.
inline constexpr std::size_t most_deliveries = INT64_MAX;

/// An entry that some consumer was given, and has not acknowledged.
struct Pending {
  std::string id;
  Milliseconds idle;
  std::size_t deliveries;
};

/// The commands of one member of a consumer group. Their failures are thrown.
class ConsumerGroup {
 public:
  enum class Whose : bool { own, idle };

  ConsumerGroup(const Options& server, const ConsumerOptions& options)
      : options_(options), reads_(server) {}

  // These find entries. They are for one task, since `read` blocks their connection, and each is
  // tried once.

  /// Makes the group and the stream, if they do not exist.
  Task<> create(std::string_view start);
  /// Entries that no consumer has had.
  Task<std::vector<Entry>> read(std::size_t most, Milliseconds block);
  /// This consumer's pending entries, or anyone's that are idle past `reclaim_after`.
  Task<std::vector<Pending>> list(Whose whose, std::string_view after, std::size_t most);
  /// Takes over those of `ids` that are still idle, without counting a delivery.
  Task<Ids> claim(const Ids& ids, Milliseconds idle);
  /// Removes the other consumers that hold nothing, and have been silent for `idle`. One that is
  /// alive after all joins again as it reads.
  Task<> remove_idle_consumers(Duration idle);

  // These are for the entries that are held, from any number of tasks. They wait out an outage.

  /// Gives a claimed entry, and sets its count of deliveries. Empty if it has been acknowledged or
  /// deleted meanwhile. Fails with `Errc::too_large` if either end cannot take it.
  Task<std::optional<Entry>> fetch(std::string_view id, std::size_t deliveries);
  /// Resets the idle time.
  Task<> renew(Ids ids);
  /// Makes an entry idle enough for any consumer to claim, and sets its count of deliveries.
  Task<> hand_back(std::string_view id, std::size_t deliveries);
  Task<> acknowledge(std::string_view id);
  Task<> add_dead_letter(const Entry& entry, std::string_view reason);
  /// Returns once the server answers.
  Task<> await_server();

  [[nodiscard]] const Router& reading_router() const noexcept { return reads_; }
  /// Grows with each connection that is lost, or cannot be made.
  [[nodiscard]] std::uint64_t outages() const noexcept {
    return reads_.outages() + updates_.outages();
  }

 private:
  template <class... Args>
  Command xclaim(const Args&... args) const {
    return command("XCLAIM", options_.stream, options_.group, options_.name, args...);
  }
  Task<> update(Command command);

  const ConsumerOptions& options_;
  Router reads_;
  Router updates_{Router::Sibling(), reads_};
  /// Apart from the others, since an entry's size may cost this one its connection.
  Router fetches_{Router::Sibling(), reads_};
  SharedMutex fetch_turn_;
};

}  // namespace leat::detail::redis
