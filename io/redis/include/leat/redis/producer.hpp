#pragma once

#include <cstddef>
#include <string>

#include <leat/redis/client.hpp>

namespace leat::redis {

/// How a `Producer` bounds its stream, and when it takes an entry for stored.
struct ProducerOptions {
  /// Trims the stream to about this many entries, but spares those that any group has not
  /// acknowledged, and all of them while there is no group. With 0, nothing is trimmed.
  /// The producer trims with a Lua script, as it adds. If its user may not run that, it logs a
  /// warning and goes on without trimming.
  std::size_t max_length = 100'000;
  /// How many replicas must have an entry before `add` returns. While there are too few, `add`
  /// waits and logs a warning.
  std::size_t replicas = 0;
};

/// Adds entries to a stream, through a client that must outlive it, and on that client's loop. The
/// stream is made by its first entry. Entries that are added side by side may change places if they
/// are tried again.
class Producer {
 public:
  /// `stream` is the key. Nothing is sent until the first `add`.
  Producer(Client& client [[clang::lifetimebound]], std::string stream,
           const ProducerOptions& options = {});

  /// Adds an entry and gives its ID. The arguments are names and values in turn, written as for
  /// `Client::call`: `add("n", 7)`, or `add(entry.fields)`.
  ///
  /// While the server is away, full or short of replicas it keeps trying, so an entry whose reply
  /// was lost may be added twice. Fails if the server refuses it for any other reason, and with
  /// `leat::Errc::too_large` if it is past 1 MiB and loses five connections in a row, since a
  /// server hangs up on an entry that is past its limits.
  ///
  /// Cancellation: the entry may have been added.
  template <class... Fields>
  detail::Fallible<std::string> add(const Fields&... fields) [[clang::lifetimebound]] {
    return detail::Fallible(send(detail::redis::command("XADD", stream_, "*", fields...)));
  }

 private:
  Task<Result<std::string>> send(detail::redis::Command command);
  Task<> trim_if_due();

  Client* client_;
  std::string stream_;
  ProducerOptions options_;
  std::size_t added_since_trim_ = 0;
  TimePoint next_trim_ = TimePoint::min();
};

}  // namespace leat::redis
